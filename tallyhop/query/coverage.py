"""Account for every record of the table that drives a query.

SQL's three values decide: true is matched, false is rejected, and NULL is not stated, or unsure where a cell is.
"""

from dataclasses import dataclass, field

from sqlglot import exp

from tallyhop.core.answer import Coverage, Outcome
from tallyhop.query import tree as t
from tallyhop.query.database import Database
from tallyhop.query.doubt import flags_in, possible
from tallyhop.query.frame import Frame, Frames
from tallyhop.query.lineage import traced
from tallyhop.query.shape import filter_of, is_count, key_of, ranking_of


@dataclass(frozen=True, slots=True)
class Listed:
    """Of a table in columns: how many matched records are listed in full, and the page to list if they are more."""

    most: int
    offset: int = 0
    limit: int = 0
    outcome: Outcome | None = None
    """The page is of the records that end in this way, in any table."""


@dataclass(slots=True)
class Account:
    """Records are given by their indexes in the frame."""

    frame: Frame
    coverage: Coverage
    matched: list[tuple[object, list[int]]]
    """For each: the value that it gives to the figure, and its number followed by those of the records that it rests
    on.
    """
    unsure: list[int] = field(default_factory=list)
    silent: list[int] = field(default_factory=list)
    lacking: int = 0
    """Silent records that pass the conditions, but lack a value that is asked for."""
    value: exp.Expr | None = None
    skipped: int | None = None
    """Set if `matched` is only a page: how many come before it."""
    listed: list[int] = field(default_factory=list)
    """The numbers of the records on the page of one outcome."""


def stated(value: exp.Expr, frames: Frames, *, takes_words: bool = False) -> exp.Expr:
    """True if a record gives the value, and else NULL, so that it counts as not stated and not as rejected."""
    value = t.bare(value)
    test: exp.Expr = exp.paren(value).is_(exp.null()).not_()
    if isinstance(value, exp.Column) and value.meta.get(t.CELLS) == value.name:
        cells = frames[value.meta[t.TABLE]].cells[value.name]
        if cells.form == "list":
            test = t.call("len", value.copy()) > 0
        elif takes_words and cells.words:
            is_sure = [exp.not_(t.column(value.table, cells.flag))] if cells.flag else []
            test = t.any_of([test, t.all_of([t.column(value.table, cells.words).is_(exp.null()).not_(), *is_sure])])
    guard = exp.case().when(test, exp.true())
    guard.meta[t.GUARD] = True
    return guard


def write_guards(select: exp.Select, frames: Frames) -> None:
    """A word in a column of numbers can be listed and grouped, but not added or ranked."""
    numeric = [each for each in t.own(select, exp.Column) if each.find_ancestor(exp.Window, exp.AggFunc)]
    for test in t.conjuncts(select.args.get("where")):
        if test.meta.get(t.GUARD):
            value = t.bare(t.bare(test.this).this)
            test.replace(stated(value, frames, takes_words=value not in numeric))


def _arguments(select: exp.Select) -> list[exp.Expr]:
    """What the aggregates take of each record. Nothing, if one of them counts every record."""
    found = [each for projection in select.expressions for each in t.aggregates(projection)]
    if any(is_count(each) and isinstance(each.parent, exp.Alias | exp.Filter | exp.Select) for each in found):
        return []
    given = (next(each.iter_expressions()) for each in found if not is_count(each))
    given = (each.this if isinstance(each, exp.Order) else each for each in given)
    unnested = {join.this.alias for join in select.args.get("joins") or ()}
    values = (each.expressions[0] if isinstance(each, exp.Distinct) else each for each in given)
    return list(dict.fromkeys(v for v in values if not any(c.table in unnested for c in v.find_all(exp.Column))))


def _taken(argument: exp.Expr, frames: Frames) -> exp.Expr:
    """A record that CASE WHEN turns away is rejected, and not silent."""
    if (
        isinstance(argument, exp.Case)
        and len(argument.args["ifs"]) == 1
        and not (argument.this or argument.args.get("default"))
    ):
        branch = argument.args["ifs"][0]
        return t.all_of([branch.this, stated(branch.args["true"], frames)])
    return stated(argument, frames)


async def account_for(select: exp.Select, frames: Frames, database: Database, *, listed: Listed) -> Account:
    source = t.sources_of(select)[0]
    frame, number = frames[source.meta[t.TABLE]], t.column(source.alias_or_name, t.NUMBER)
    arguments, part = _arguments(select), filter_of(select)
    needs = [t.any_of(_taken(each, frames) for each in arguments)] if arguments else []
    if (
        (ranking := ranking_of(select))
        and not t.is_aggregated(select)
        and not (key := key_of(ranking[0], select)).find(exp.Window)
    ):
        needs.append(stated(key, frames))
    needs += [stated(join.this.expressions[0], frames) for join in select.args.get("joins") or () if not join.side]
    whole = t.where_of(select)
    condition = t.all_of([whole, *([part] if part else []), *needs])
    value = arguments[0] if len(arguments) == 1 else None

    def over(*projections: exp.Expr, where: exp.Expr) -> exp.Select:
        query = exp.select(*projections).from_(source.copy()).where(where).order_by(number)
        return t.standalone(query, select)

    async def count(where: exp.Expr) -> int:
        return int(
            (await database.rows(over(exp.Count(this=exp.Star()), where=where).order_by("1", append=False)))[0][0]
        )

    members = over(value or exp.null(), where=condition)
    matched = await count(condition) if frames.has_columns else None
    if is_paged := matched is not None and matched > listed.most:
        members = members.limit(listed.limit).offset(listed.offset)
    rows = await database.rows(traced(members, by_frame=False)) if listed.limit or not is_paged else []
    account = Account(frame, Coverage(total=len(frame.records) + frame.rejected), rows, value=value)
    is_left = t.all_of(
        [exp.not_(t.is_true(condition)), t.any_of([possible(condition), exp.not_(t.is_true(condition, False))])]
    )
    if part:  # a share is of the records that pass WHERE, so only those are in scope
        is_left = t.all_of([possible(whole), t.any_of([is_left, exp.not_(t.is_true(whole))])])
        account.coverage.total = await count(possible(whole))
    is_doubted = t.all_of([possible(condition, takes_silence=True), t.any_of(flags_in(condition))])
    is_unsure = t.any_of([possible(condition), is_doubted, *([exp.not_(t.is_true(whole))] if part else [])])
    passes = t.is_true(t.where_of(select, guards=False))
    for own, is_doubtful, is_lacking in await database.rows(over(number, is_unsure, passes, where=is_left)):
        (account.unsure if is_doubtful else account.silent).append(own - frame.first)
        account.lacking += is_lacking and not is_doubtful and not part
    if listed.outcome:
        is_out = t.any_of([t.is_true(condition), t.is_true(is_left), *([exp.not_(possible(whole))] if part else [])])
        test = {
            "matched": condition,
            "rejected": exp.not_(is_out),
            "unsure": t.all_of([is_left, is_unsure]),
            "not_stated": t.all_of([is_left, exp.not_(t.is_true(is_unsure))]),
        }[listed.outcome]
        page = over(number, where=test).limit(listed.limit).offset(listed.offset)
        account.listed = [own for (own,) in await database.rows(page)]
    coverage = account.coverage
    coverage.matched = len(rows) if matched is None else matched
    account.skipped = listed.offset if is_paged else None
    coverage.unsure, coverage.not_stated = len(account.unsure), len(account.silent)
    coverage.rejected = coverage.total - coverage.matched - coverage.unsure - coverage.not_stated
    return account
