"""Show each record's ID beside its name, where the question goes by IDs."""

from dataclasses import replace

from tallyhop.core.data import Record
from tallyhop.core.english import IDS
from tallyhop.core.results import Result, Row
from tallyhop.core.text import phrase_key
from tallyhop.ingest.headers import ID_WORDS
from tallyhop.planning import plan as p
from tallyhop.planning.grammar.ground import Grounded
from tallyhop.planning.plan import FieldTest
from tallyhop.run import Run


def _is_id(key: str) -> bool:
    return key.rpartition(" ")[2] in ID_WORDS


def _lacked_id(record: Record, name: str) -> str:
    """A code among the record's aliases, if its name does not show it. One that a field gives comes first."""
    aliases = set(map(phrase_key, record.aliases))
    codes = [field.text for field in record.fields if _is_id(field.key) and phrase_key(field.text) in aliases]
    codes += [alias for alias in record.aliases if " " not in alias and _has_digit(alias)]
    is_shown = any(f" {phrase_key(alias)} " in f" {phrase_key(name)} " for alias in record.aliases if _has_digit(alias))
    return codes[0] if codes and not is_shown else ""


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def goes_by_ids(grounded: Grounded, plan: p.Plan) -> bool:
    """Whether the question asks for IDs, or names a record by one."""
    words = grounded.words
    tests = (leaf for step in plan.steps if isinstance(step, p.Select) for leaf in p.leaves(step.where))
    return (
        any(token.low in IDS for token in words.tokens)
        or any(isinstance(test, FieldTest) and test.op == "exists" and _is_id(test.key) for test in tests)
        or any(
            phrase_key(words.say(name.at)) == phrase_key(_lacked_id(record, record.name))
            for name in grounded.names
            for record in name.records
        )
    )


def with_ids(run: Run, result: Result) -> Result:
    def labelled(row: Row) -> Row:
        record = run.records.get(row.record_id or "")
        code = _lacked_id(record, row.name) if record else ""
        return replace(row, name=f"{row.name} ({code})") if code else row

    rows, unsure, silent = (list(map(labelled, each)) for each in (result.rows, result.unsure, result.silent))
    return replace(result, rows=rows, unsure=unsure, silent=silent)
