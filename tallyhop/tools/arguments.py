"""What each tool takes, and when to use it."""

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tallyhop.core.settings import LONGEST_QUESTION
from tallyhop.store.protocol import Mode


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Query(Arguments):
    """Run one DuckDB SELECT over the collection's tables. It examines every record, and gives rows, with the \
coverage of its WHERE if one table drives it. Text compares without case. Hidden columns: _id, _name, \
_source, _row (the place in its file). To use a record's prose, where t is a table's alias: mentions(t, \
'phrase'); holds(t, 'claim'), NULL if it does not say; read(t, 'question', TYPE), where TYPE is 'text', \
'number', 'date' or a unit such as 'minute'; read(t, 'question', ['a', 'b']); theme(column) groups texts by \
meaning. Each reads every record that the other conditions leave."""

    sql: str = Field(max_length=100_000)
    offset: int = Field(0, ge=0, description="The first row to show.")


class Search(Arguments):
    """Find the few passages that best match a query. Use it to read the original wording, or to look up a fact, a \
name or a code. It is not exhaustive, so never count or total from it."""

    query: str = Field(max_length=LONGEST_QUESTION, description="Words, a phrase or a question.")
    mode: Mode = Field("hybrid", description="Use keyword for codes and exact words, and vector for meaning.")
    k: int = Field(5, ge=1, le=100, description="How many passages.")
    filter: list[str] = Field([], description='Conditions on fields, such as "year >= 2020" or "source = a.pdf".')


class Open(Arguments):
    """Read one record, or a section of it. A long one comes a page at a time, with a list of its sections."""

    record: str = Field(max_length=LONGEST_QUESTION, description="Its id, its name or its file.")
    section: str = Field("", description="A heading, or a part of one.")
    offset: int = Field(0, ge=0, description="The first passage to show.")


class Catalog(Arguments):
    """List the collection's tables, with their columns, units, keys and common values. Use it to learn what can \
be asked."""

    table: str = Field("", description="Only this one.")


def fault_in(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"the argument {'.'.join(map(str, problem['loc']))!r} is wrong: {problem['msg']}."
