"""What a query over one table can speak of: its columns, those of the records that it refers to, and values that
are worked out from them. References are followed only from many to one, so no join repeats a row.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from tallyhop.catalog.tables import NAME
from tallyhop.planning.ranked.sample import Attribute, Sample, Sheet, Sort
from tallyhop.query.tree import sql_name

ROOT = "t"
_DEEPEST, _MOST_JOINS = 2, 8
_PERIODS: dict[str, tuple[str, Callable[[date], object]]] = {
    "year": ("year({})", lambda day: float(day.year)),
    "quarter": ("year({0}) || '-Q' || quarter({0})", lambda day: f"{day.year}-Q{(day.month + 2) // 3}"),
    "month": ("strftime({}, '%Y-%m')", lambda day: f"{day.year}-{day.month:02}"),
}
PERIODS = tuple(_PERIODS)


@dataclass(eq=False)
class Join:
    sheet: Sheet
    alias: str
    rows: list[int | None]
    """For each row of the root, its row here."""
    sql: str = ""
    via: "Term | None" = None

    @cached_property
    def path(self) -> tuple["Join", ...]:
        return (*self.via.join.path, self) if self.via else ()


@dataclass(eq=False)
class Term:
    sql: str
    sort: Sort
    join: Join
    attribute: Attribute | None = None
    how: str = "plain"
    """Or a period, `len`, `row`, `minus`, `excess` (which keeps its sign), `days` or `times`."""
    given: list[Any] | None = None
    other: "Term | None" = None

    @cached_property
    def values(self) -> list[Any]:
        if self.given is not None or self.attribute is None:
            return self.given or []
        own, none = self.attribute.values, () if self.sort == "list" else None
        return [none if row is None else own[row] for row in self.join.rows] if self.join.via else own

    @property
    def joins(self) -> tuple[Join, ...]:
        return (*self.join.path, *(self.other.joins if self.other else ()))

    @property
    def is_title(self) -> bool:
        return self.how == "plain" and self.attribute is self.join.sheet.title

    @cached_property
    def type(self) -> str:
        """Its sort, as finely as the ranker tells them apart."""
        own = self.attribute
        if self.how != "plain" or own is None:
            return "minus" if self.how == "excess" else self.how
        if own.is_year or own.truths or self.is_title:
            return (
                "title"
                if self.is_title and own.sort == "text"
                else "year"
                if own.is_year
                else "flag"
                if own.truths
                else "id"
            )
        return "id" if own.column.is_key else own.sort

    @property
    def is_lesser_date(self) -> bool:
        """A date that is meant only where it is named, since the record has one of its own."""
        own = self.attribute
        return own is not None and own.sort == "date" and own.sheet.own_date not in (None, own)

    @property
    def is_ordered(self) -> bool:
        return self.sort in ("number", "date")

    @property
    def label(self) -> str:
        own = self.attribute.name if self.attribute and self.attribute.name != NAME else "name"
        return own if self.how == "plain" else self.how if self.how in PERIODS else f"{self.how} of {own}"


class View:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.every = sheet, (1 << sheet.size) - 1
        self.joins = [Join(sheet, ROOT, list(range(sheet.size)))]
        self.terms: list[Term] = []
        for join in self.joins:  # it grows
            own = [each for each in join.sheet.attributes if each.name != NAME or each is join.sheet.title]
            terms = [Term(f"{join.alias}.{sql_name(each.name)}", each.sort, join, each) for each in own]
            self.terms += terms
            for term in terms if len(join.path) < _DEEPEST else ():
                self._follow(term)
        self.row = Term(f"{ROOT}._row", "number", self.joins[0], how="row", given=list(range(sheet.size)))
        self._derived: dict[object, Term] = {}

    def _follow(self, term: Term) -> None:
        key = term.attribute.refers_to if term.attribute else None
        if not key or key.sheet is self.sheet or len(self.joins) > _MOST_JOINS:
            return
        places = {str(value).lower().removesuffix(".0"): n for n, value in enumerate(key.values)}
        rows = [None if value is None else places.get(str(value).lower().removesuffix(".0")) for value in term.values]
        taken = {join.alias for join in self.joins}
        alias = next(
            letter
            for letter in f"{key.sheet.table.name.lower()}abcdefghijk"
            if "a" <= letter <= "z" and letter not in taken
        )
        test = f"{term.sql} = {alias}.{sql_name(key.name)}"
        is_untidy = any(
            row is not None and key.values[row] != x
            for row, x in zip(rows, term.values, strict=True)
            if isinstance(x, str) and key.sort == "text"
        )
        if (key.name == NAME or is_untidy) and term.attribute:  # by any of its aliases, or by its key in another case
            test = f"{term.join.alias}.{sql_name(f'{term.attribute.name} > _id')} = {alias}._id"
        self.joins.append(
            Join(key.sheet, alias, rows, f"JOIN {sql_name(key.sheet.table.name)} {alias} ON {test}", term)
        )

    def title_for(self, term: Term) -> Term:
        """The name of the record that a key or a reference stands for. Any other term stands for itself."""
        join = next((each for each in self.joins if each.via is term), term.join if term.type == "id" else None)
        return next((x for x in self.terms if x.join is join and x.is_title and x.sort == "text"), term)

    def source(self, terms: Iterable[Term]) -> str:
        needed = {join for term in terms for join in term.joins}
        return " ".join([f"{sql_name(self.sheet.table.name)} {ROOT}", *(j.sql for j in self.joins if j in needed)])

    def derived(self, how: str, term: Term, other: Term | None = None) -> Term:
        if (how, term, other) not in self._derived:
            sql, values = _derived(how, term, other)
            sort: Sort = "text" if how in ("quarter", "month") else "number"
            self._derived[how, term, other] = Term(sql, sort, term.join, term.attribute, how, values, other)
        return self._derived[how, term, other]


def _derived(how: str, term: Term, other: Term | None) -> tuple[str, list[Any]]:
    if how == "len":
        return f"len({term.sql})", [float(len(cell)) for cell in term.values]
    if other is None:
        sql, of = _PERIODS[how]
        return sql.format(term.sql), [None if day is None else of(date.fromordinal(day)) for day in term.values]
    pairs = [None if None in pair else pair for pair in zip(term.values, other.values, strict=True)]
    if how == "times":
        return f"{term.sql} * {other.sql}", [pair and pair[0] * pair[1] for pair in pairs]
    if how == "excess":
        return f"({term.sql} - {other.sql})", [pair and float(pair[0] - pair[1]) for pair in pairs]
    sql = f"date_diff('day', {other.sql}, {term.sql})" if how == "days" else f"{term.sql} - {other.sql}"
    return f"abs({sql})", [pair and float(abs(pair[0] - pair[1])) for pair in pairs]


def view_of(sample: Sample, sheet: Sheet) -> View:
    view: View = sample.views.get(sheet) or sample.views.setdefault(sheet, View(sheet))
    return view
