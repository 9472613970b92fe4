"""A plan's conditions and values, in SQL."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from tallyhop.catalog.tables import Column, Table
from tallyhop.core.dates import Period
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import fold
from tallyhop.core.units import DATE, from_base
from tallyhop.planning import plan as p
from tallyhop.query.calls import DIMENSIONS
from tallyhop.query.tree import sql_name as name
from tallyhop.query.tree import sql_number
from tallyhop.query.tree import sql_text as text
from tallyhop.reading.scan import Ask

_OPPOSITES = {"=": "<>", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def listed(texts: Iterable[str]) -> str:
    return ", ".join(map(text, texts))


def _one_of(column: str, texts: Sequence[str], is_negated: bool) -> str:
    if not texts:
        return str(is_negated).lower()
    if len(texts) == 1:
        return f"{column} {'<>' if is_negated else '='} {text(texts[0])}"
    return _denied(f"{column} IN ({listed(texts)})", is_negated)


def _denied(test: str, is_negated: bool) -> str:
    """A record that does not say is left out and counted as such. That is meant, which NOT would leave in doubt."""
    return f"({test}) = false" if is_negated else test


def _not(test: str, is_negated: bool) -> str:
    return f"NOT {test}" if is_negated else test


@dataclass(frozen=True, slots=True)
class Source:
    """One use of a table. `depth` is the number of selects around its own."""

    table: Table
    depth: int
    subquery: str = ""
    noun: str = ""
    """What the question calls a record. A reader is told it through the alias."""

    @property
    def alias(self) -> str:
        if self.noun != self.table.kind.name and len(self.noun) > 2 and name(self.noun) == self.noun.lower():
            return f"{self.noun}{self.depth or ''}{'_' if self.noun in self.table.columns else ''}"
        first = self.table.name[0].lower()
        alias = f"{first if first.isascii() and first.isalpha() else 't'}{self.depth or ''}"
        return f"{alias}_" if alias in self.table.columns else alias

    def named_in(self, sql: str) -> str:
        """For the FROM of some SQL: with its alias, if that uses it."""
        is_used = re.search(rf"\({self.alias}[,)]|\b{self.alias}\.", sql)
        return self.subquery or f"{name(self.table.name)}{f' {self.alias}' if is_used else ''}"

    @property
    def count(self) -> str:
        plural = self.table.kind.plural
        return f"count(*) AS {name(f'number of {plural}' if self.table.column_named(plural) else plural)}"

    def text_in(self, keys: Sequence[str]) -> str:
        columns = [name(self.table.column_of(key).name) for key in keys] or [self.alias]
        return columns[0] if len(columns) == 1 else f"concat_ws(' ', {', '.join(columns)})"

    def _column(self, attribute: p.Attribute) -> Column | None:
        return self.table.column_of(attribute.key) if attribute.key is not None else None

    def is_list(self, attribute: p.Attribute) -> bool:
        column = self._column(attribute)
        return column is not None and column.type == "list" and attribute.measure == "value"

    def is_version(self, attribute: p.Attribute) -> bool:
        column = self._column(attribute)
        return bool(column and column.info and column.info.type == "version") and attribute.measure == "value"

    def label(self, attribute: p.Attribute) -> str:
        column = self._column(attribute)
        own = column.info.label if column and column.info else attribute.ask.topic if attribute.ask else ""
        own = own.strip() or "value"
        return {"value": own, "length": f"number of {own}"}.get(attribute.measure, f"{attribute.measure} of {own}")

    def aliased(self, value: str, attribute: p.Attribute) -> str:
        is_plain = "(" not in re.sub(r'"[^"]*"', "", value) and " * " not in value
        return value if is_plain else f"{value} AS {name(self.label(attribute))}"

    def value(self, attribute: p.Attribute, *, is_amount: bool = False) -> str:
        """With `is_amount`, a code that looks like a number is taken for one."""
        column = self._column(attribute)
        if column is None:
            assert attribute.ask
            return self.reading(attribute.ask, is_open=attribute.is_open)
        own = name(column.name)
        if attribute.measure == "length":
            return f"len({own})"
        if column.type in ("date", "timestamp"):
            day = own if column.type == "date" else f"CAST({own} AS DATE)"
            return {"year": f"year({own})", "month": f"strftime({own}, '%Y-%m')"}.get(attribute.measure, day)
        if column.type == "text" and is_amount and column.info and column.info.type == "number":
            return f"TRY_CAST({own} AS DOUBLE)"
        unit = attribute.unit if attribute.unit and self.table.column_named(f"{column.name} ({attribute.unit})") else ""
        if column.type != "number" or (column.scale == 1 and unit in ("", column.unit)):
            return own
        if not (unit or column.unit):
            return f"{own} * {sql_number(column.scale)}"
        short = f"{column.info.name if column.info else column.name} ({unit or column.unit})"
        meant = self.table.column_named(short)
        return name(
            short
            if meant and meant.info is column.info and meant.scale == 1
            else f"{column.name} ({unit or column.unit})"
        )

    def moment(self, attribute: p.Attribute) -> str:
        """A date with its time, if it has one. It is tested and grouped by its day, but shown and ranked whole."""
        column = self._column(attribute)
        is_moment = column is not None and column.type == "timestamp" and attribute.measure == "value"
        return name(column.name) if column and is_moment else ""

    def ordered(self, attribute: p.Attribute) -> str:
        """The value, so that it sorts."""
        value = self.value(attribute, is_amount=True)
        if self.is_version(attribute):
            return f"version_number({value}{'[1]' if self.is_list(attribute) else ''})"
        return value

    def order_of(self, attribute: p.Attribute, key: str) -> str:
        """How the groups of an attribute are sorted, if it has an order of its own."""
        column, ask = self._column(attribute), attribute.ask
        if self.is_version(attribute):
            return f"version_number({key})"
        is_read = ask is not None and (ask.want == "quantity" or ask.dimensions == (DATE,))
        return (
            "1" if is_read or attribute.measure != "value" or (column and column.info and column.info.ordered) else ""
        )

    def reading(self, ask: Ask, *, is_open: bool = False) -> str:
        topic = text(ask.topic.strip() or "value")
        if ask.want == "claim":
            return f"holds({self.alias}, {topic}){' IS TRUE' if ask.silence_is_no else ''}"
        words = [word for each in ask.dimensions for word, dimension in DIMENSIONS.items() if dimension == each]
        if ask.choices:
            sort = f"[{listed(ask.choices)}]"
        elif ask.unit or ask.dimensions == (DATE,):
            sort = text(ask.unit or "date")
        elif ask.want == "quantity":
            sort = text(" or ".join(words) or "number")
        else:
            sort = text("any" if is_open else "text")
        return f"read({self.alias}, {topic}, {sort})"


class Conditions:
    """`inner` gives the table of an earlier step, and the tests of its set. `own_ids` has the id that SQL knows a
    record by.
    """

    def __init__(self, inner: Callable[[int, Source], tuple[Source, list[str]]], own_ids: Mapping[str, str]) -> None:
        self._inner, self._own_ids = inner, own_ids

    def sql(self, condition: p.Condition, source: Source, is_negated: bool = False) -> str:
        match condition:
            case p.Negated(inner):
                return self.sql(inner, source, not is_negated)
            case p.AllOf(parts) | p.AnyOf(parts):
                is_and = isinstance(condition, p.AllOf) != is_negated
                tests = [self.sql(part, source, is_negated) for part in parts] or [str(is_and).lower()]
                return " AND ".join(tests) if is_and else f"({' OR '.join(tests)})"
            case p.Named(ids, _):
                return _one_of("_id", list(dict.fromkeys(self._own_ids.get(each, each) for each in ids)), is_negated)
            case p.NameHas(words):
                return _not(f"mentions(_name, {text(words)})", is_negated)
            case p.Mentions(phrase):
                return _not(f"mentions({source.alias}, {text(phrase)})", is_negated)
            case p.Reads():
                return self._reads(condition, source, is_negated)
            case p.Refers():
                return self._refers(condition, source, is_negated)
        return self._field(condition, source, is_negated)

    def _reads(self, test: p.Reads, source: Source, is_negated: bool) -> str:
        call = source.reading(test.ask)
        if test.silence_is_no:
            return f"{call} IS {'NOT ' if is_negated else ''}TRUE"
        if not test.bounds:
            return f"{call} = false" if is_negated else call
        limits = {op: sql_number(from_base(limit.base, test.ask.unit)) for op, limit in test.bounds}
        if limits.keys() == {">=", "<="}:
            return _denied(f"{call} BETWEEN {limits['>=']} AND {limits['<=']}", is_negated)
        return _denied(" AND ".join(f"{call} {op} {limit}" for op, limit in limits.items()), is_negated)

    def _field(self, test: p.FieldTest, source: Source, is_negated: bool) -> str:
        column, operand = source.table.column_of(test.key), test.operand
        own = name(column.name)
        if test.op == "exists":
            return f"{own} IS {'' if is_negated else 'NOT '}NULL"
        if test.op == "~":
            found = f"contains(lower({own}), {text(fold(str(operand)))})"
            return f"{found} IS NOT TRUE" if is_negated and column.type == "list" else _denied(found, is_negated)
        if isinstance(operand, tuple):
            return self._is(column, operand, is_negated)
        op = _OPPOSITES[test.op] if is_negated else test.op
        unit = operand.unit if isinstance(operand, Quantity) else ""
        attribute = p.Attribute(test.key, test.measure, unit)
        value = source.ordered(attribute)
        if isinstance(operand, p.Relative):
            return self._relative(test, operand, source, is_negated)
        if isinstance(operand, Period):
            first, last = f"DATE '{operand.first}'", f"DATE '{operand.last}'"
            if test.op == "=" and first != last:
                return (
                    f"({value} < {first} OR {value} > {last})" if is_negated else f"{value} BETWEEN {first} AND {last}"
                )
            return f"{value} {op} {last if test.op in ('>', '<=') else first}"
        if isinstance(operand, Quantity):
            return f"{value} {op} {sql_number(operand.amount)}"
        return f"{value} {op} version_number({text(operand)})"

    def _is(self, column: Column, texts: Sequence[str], is_negated: bool) -> str:
        info, own = column.info, name(column.name)
        held = set(map(fold, info.values)) if info else set()
        if info and info.type == "boolean":  # the planner offers every spelling of yes
            texts = [each for each in texts if fold(each) in held] or texts[:1]
        if column.type != "list" or not texts:
            return _one_of(own if column.type == "text" else f"CAST({own} AS VARCHAR)", texts, is_negated)
        is_whole = (
            info is not None and info.type in ("list", "version") and not {*map(fold, texts)} & held and info.has_parts
        )
        tests = [f"list_contains({own}, {text(each)})" for each in texts]
        tests += [f"({own} = {text(each)}) IS TRUE" for each in texts if is_whole and "," in each]
        found = tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"
        if info and info.type != "list":  # only a true list is empty where it is missing
            return f"len({own}) > 0 AND NOT {found}" if is_negated else found
        return _not(found, is_negated)

    def _relative(self, test: p.FieldTest, other: p.Relative, source: Source, is_negated: bool) -> str:
        attribute, table = p.Attribute(test.key, test.measure), name(source.table.name)
        is_shared = source.is_list(attribute) and not source.is_version(attribute)
        value = source.ordered(attribute) if test.op != "=" else source.value(attribute)
        record = text(self._own_ids.get(other.record_id, other.record_id))
        if other.is_mean:
            is_day = source.table.column_of(test.key).type == "date"
            limit = f"(SELECT avg({f'CAST({value} AS TIMESTAMP)' if is_day else value}) FROM {table})"
        elif other.record_id:
            limit = f"(SELECT {value} FROM {table} WHERE _id = {record})"
        else:
            limit = source.ordered(p.Attribute(other.key, test.measure, source.table.column_of(test.key).unit))
        compared = f"{value} {_OPPOSITES[test.op] if is_negated else test.op} {limit}"
        if is_shared:
            compared = _not(f"list_has_any({value}, {limit})", is_negated)
        if not other.record_id:
            return compared
        return f"({compared} OR _id = {record})" if is_negated else f"{compared} AND _id <> {record}"

    def _refers(self, test: p.Refers, source: Source, is_negated: bool) -> str:
        inner, tests = self._inner(test.step, source)

        def select(shown: str, *more: str) -> str:
            where = f" WHERE {' AND '.join([*more, *tests])}" if more or tests else ""
            return f"(SELECT {shown} FROM {inner.named_in(where)}{where})"

        if test.shares:
            attribute = p.Attribute(test.key)
            value = source.value(attribute)
            if source.is_list(attribute):
                return _not(f"list_has_any({value}, {select(f'flatten(list({value}))')})", is_negated)
            return _denied(f"{value} IN {select(value, f'{value} IS NOT NULL')}", is_negated)
        holder, target = (inner, source) if test.inverse else (source, inner)
        column = holder.table.column_of(test.key, is_link=True)
        link = name(column.name)
        if not test.inverse and column.type == "text":
            is_usual = column.info is not None and column.info.count * 2 > source.table.kind.count
            found = f"{link} IN {select('_id')}"  # where most records refer to nothing, that is a plain "no"
            if is_usual:
                return _denied(found, is_negated)
        link, id_ = f"{holder.alias}.{link}", f"{target.alias}._id"
        names = f"list_contains({link}, {id_})" if column.type == "list" else f"{link} = {id_}"
        return _not(f"EXISTS {select('1', names)}", is_negated)
