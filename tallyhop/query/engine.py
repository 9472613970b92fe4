"""One query, from its text to its rows and the records behind them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp
from sqlglot.errors import SqlglotError

from tallyhop.catalog.joined import Joined
from tallyhop.catalog.tables import ID, NAME, SOURCE, Tables
from tallyhop.core.answer import Notice, Outcome
from tallyhop.core.errors import InputError
from tallyhop.core.text import clip
from tallyhop.query import load, mistakes
from tallyhop.query import tree as t
from tallyhop.query.bind import Bound
from tallyhop.query.calls import call_of
from tallyhop.query.coverage import Account, Listed, account_for, write_guards
from tallyhop.query.database import Database
from tallyhop.query.describe import Describer, Description
from tallyhop.query.doubt import doubt_subquery, feeds, settle
from tallyhop.query.forms import COMPARISONS, choose_forms
from tallyhop.query.frame import Cells, Frame, Frames
from tallyhop.query.lineage import behind_all, traced
from tallyhop.query.load import public_id
from tallyhop.query.measures import bind_with_measures
from tallyhop.query.output import Output, output_of
from tallyhop.query.pushdown import narrowing_of
from tallyhop.query.read import Reader
from tallyhop.query.shape import Shape, counted_rows, driver_of, shape_of
from tallyhop.query.units import mixed_units, unit_of
from tallyhop.run import Run
from tallyhop.search.corpus import Corpus

MOST_LISTED = 100_000  # members of a table in columns; a million items would take half a minute and 2 GB
_MOST_FRAMED = 1000  # records; past so many, the records behind a window's row are those of all its rows


@dataclass(frozen=True, slots=True)
class Executed:
    sql: str
    description: Description
    shape: Shape
    names: list[str]
    output: Output
    frames: Frames
    shared: list[int]
    """The records behind every row alike."""
    account: Account | None = None
    member_unit: str = ""
    shown: list[Cells | None] = field(default_factory=list)
    """For each column that is just a cell of the driving table, those cells."""
    counted: Output | None = None
    """The rows that a count counts, unless they are the account's records."""
    counts_groups: bool = False
    is_driven: bool = False
    """The account is of the outermost select."""
    categories: tuple[str, ...] = ()
    doubts: list[Notice] = field(default_factory=list)
    """Each makes the result partial."""
    tools: tuple[str, ...] = ()


async def execute(run: Run, sql: str, offset: int = 0, limit: int = 0, outcome: Outcome | None = None) -> Executed:
    """Raises InputError for a query that is refused, or that cannot be run within the limits."""
    try:
        bound = bind_with_measures(sql, run.corpus.derive(Tables))
        for node in filter(t.is_text_call, bound.tree.walk()):
            call_of(node)
        database = await asyncio.to_thread(Database, lambda: run.budget.seconds_left, run.settings.max_seconds)
        try:
            return await _execute(run, sql, bound, database, Listed(MOST_LISTED, offset, limit, outcome))
        finally:
            database.close()
    except RecursionError:
        raise InputError("The query is nested too deeply. Flatten it; a long run of ORs can be one IN.") from None
    except SqlglotError as error:
        raise InputError(f"The query cannot be run: {clip(str(error), 300)}") from None


async def _execute(run: Run, sql: str, bound: Bound, database: Database, listed: Listed) -> Executed:
    tree, plain = bound.tree, bound.tree.copy()
    frames = await _loaded(run.corpus, bound, database, is_whole=listed.outcome == "rejected")
    doubts = await mistakes.check_literals(run, tree, frames, database)
    reader = Reader(run, database, frames, tree)
    is_fed = await _decide(tree, frames, database, reader)
    doubts += [Notice(code="doubt", text=text) for text in reader.doubts]
    _choose_citations(tree, frames)
    await _widen_medians(tree, database)

    by_frame = sum(len(frame.records) for frame in frames.values()) <= _MOST_FRAMED
    shape, driver = shape_of(plain), driver_of(tree)
    output = await output_of(tree, frames, database, by_frame=by_frame)
    shared = [await database.rows(traced(query, by_frame=False)) for query in behind_all(tree, by_frame=by_frame)]
    counted = counted_rows(tree, shape)
    is_by_record = shape.is_figure or not shape.is_aggregated
    listed = listed if is_by_record or listed.outcome else Listed(0)
    account = await account_for(driver, frames, database, listed=listed) if driver else None
    for frame, cells in ((f, c) for f in frames.values() for c in f.cells.values() if c.is_compared and is_by_record):
        await frame.values(database, cells)

    doubts += await mistakes.repeated_rows(tree, database) + await mistakes.lost_nulls(tree, database)
    doubts += mixed_units(tree, frames) + _assumed(plain, frames)
    if is_fed and not (account and account.unsure):
        doubts.append(Notice(code="unsure_cells", text="Some cells that this rests on are unsure, and were left out."))
    if output.has_infinity:
        doubts.append(Notice(code="doubt", text="A division by zero gave no number, so that cell is empty."))
    ids = {literal.name for literal in plain.find_all(exp.Literal) if literal.is_string}
    records = (
        (frame, record)
        for frame in frames.values()
        if ID in frame.cells and isinstance(frame.records, list)
        for record in frame.records
    )
    names = {
        id_: f.table.kind.name_of(r) for f, r in records if (id_ := public_id(run.corpus.catalog, f.table, r)) in ids
    }
    behind = list(dict.fromkeys(n for rows in shared for row in rows for n in row[-1] or () if n is not None))
    doubts += _contested(frames, [*output.lineage, behind], account)
    for place, unit in bound.units.items():
        output.units[place] = unit
    return Executed(
        sql=sql,
        description=Describer(bound, names).describe(plain, driver_of(plain)),
        shape=shape,
        names=bound.names,
        output=output,
        frames=frames,
        shared=behind,
        account=account,
        member_unit=unit_of(account.value, frames) if account and account.value else "",
        shown=[_cells_of(t.bare(each), frames) if driver is tree else None for each in tree.selects],
        counted=await output_of(counted, frames, database, by_frame=by_frame) if counted else None,
        counts_groups=counted is not None and not isinstance(counted.expressions[0], exp.Null),
        is_driven=driver is tree,
        categories=reader.categories,
        doubts=doubts,
        tools=tuple(reader.tools),
    )


async def _loaded(corpus: Corpus, bound: Bound, database: Database, *, is_whole: bool) -> Frames:
    narrowings = {name: narrowing_of(bound, name, keeps_rejected=is_whole) for name in bound.tables}
    frames = Frames()
    for number, (name, wanted) in enumerate(choose_forms(bound).items()):
        frame = frames[name] = Frame(bound.tables[name], number, [])
        for copy, first in corpus.catalog.copies_in(frame.table.kind).items():
            frame.copies.setdefault(first, []).append(copy)
        await load.load(corpus, database, frame, narrowings[name], wanted)
    database.seal()
    return frames


async def _decide(tree: exp.Query, frames: Frames, database: Database, reader: Reader) -> bool:
    """Give every cell its value, innermost select first. True if an unsure one could change the result."""
    is_fed = False
    for select in t.selects_inside_out(tree):
        for node in [each for each in t.own(select, exp.Column) if t.CELLS in each.meta]:
            if not any(map(t.is_text_call, _ancestors(node))):
                await settle(node, frames, database, reader.settled)
        await reader.read(select)
        write_guards(select, frames)
        if not doubt_subquery(select):
            is_fed = is_fed or await feeds(select, database)
    return is_fed


def _assumed(tree: exp.Query, frames: Frames) -> list[Notice]:
    """A lookup of named records does not rest on which others there are."""
    where = tree.args.get("where") if len(list(tree.find_all(exp.Select))) == 1 else None
    tests = [x for x in where.find_all(exp.EQ, exp.In) if not x.find_ancestor(exp.Not, exp.Or)] if where else []
    is_lookup = any(test.this.name in (ID, NAME) for test in tests)
    is_of_one_file = any(test.this.name == SOURCE and isinstance(test, exp.EQ) for test in tests)
    texts = []
    for frame in frames.values():
        used = {cells.column.info.key for cells in frame.cells.values() if cells.column and cells.column.info}
        for each in frame.table.kind.assumptions:
            is_moot = is_of_one_file if each.is_across_files else each.field not in used if each.field else is_lookup
            texts += [] if is_moot else [each.text]
    return [Notice(code="doubt", text=text) for text in dict.fromkeys(texts)]


def _contested(frames: Frames, lineage: Sequence[Sequence[int]], account: Account | None) -> list[Notice]:
    """Rows of two files that were taken for one record, though they may be two."""
    kinds = [frame.table.kind for frame in frames.values()]
    of_copies = {source: doubt for kind in kinds for source, doubt in kind.doubted_copies.items()}
    if not of_copies and not any(overlap.doubt for kind in kinds for overlap in kind.overlaps):
        return []
    records = [frames.record(number) for numbers in lineage for number in numbers]
    records += [account.frame.records[index] for index in account.unsure] if account else []
    texts = [record.doubt for record in records if isinstance(record, Joined)]
    texts += [of_copies.get(record.source_id, "") for record in records]
    return [Notice(code="same_keys", text=text) for text in dict.fromkeys(texts) if text]


def _ancestors(node: exp.Expr) -> list[exp.Expr]:
    return [] if node.parent is None else [node.parent, *_ancestors(node.parent)]


def _choose_citations(tree: exp.Query, frames: Frames) -> None:
    """A record is cited by the cells that let it in, and last by those that it gives."""
    used: list[tuple[bool, exp.Column]] = []
    for select in t.selects_inside_out(tree):
        for node in t.own(select, exp.Column):
            is_guard = any(each.meta.get(t.GUARD) for each in _ancestors(node))
            if t.CELLS in node.meta and not is_guard:
                used.append((t.clause_of(node, select) == "expressions", node))
    for _, node in sorted(used, key=lambda pair: pair[0]):
        frame = frames[node.meta[t.TABLE]]
        cells = frame.cells[node.meta[t.CELLS]]
        frame.cited = [*(name for name in frame.cited if name != cells.name), cells.name]
        if node.find_ancestor(exp.Where) and _is_tested(node, cells):
            cells.is_compared = True


def _is_tested(node: exp.Column, cells: Cells) -> bool:
    """Whether it is an amount, a date or a list's length on the left of a comparison."""
    is_length = isinstance(node.parent, exp.Length) and cells.form == "list"
    side = node.parent if node.parent and (is_length or isinstance(node.parent, exp.Cast)) else node
    is_left = node.name != cells.name or (side.arg_key == "this" and isinstance(side.parent, COMPARISONS))
    return is_left and (is_length or cells.form in ("number", "date", "timestamp"))


async def _widen_medians(tree: exp.Query, database: Database) -> None:
    """DuckDB cuts the middle of two decimals to their own scale: that of 1.01 and 1.02 would be 1.01."""
    for median in list(tree.find_all(exp.Median, exp.PercentileCont)):
        select, value = median.parent_select, median.this
        if select is None or value.is_number or isinstance(value, exp.Distinct | exp.Order):
            continue
        if not t.is_correlated(select) and not t.aggregates(value):
            types = await database.rows(t.over_rows(select, t.call("typeof", value.copy())).limit(1))
            if not (types and types[0][0].startswith("DECIMAL")):
                continue
        median.set("this", exp.Cast(this=value, to=exp.DataType.build("DOUBLE")))


def _cells_of(node: exp.Expr, frames: Frames) -> Cells | None:
    is_cell = isinstance(node, exp.Column) and node.meta.get(t.CELLS) == node.name
    return frames[node.meta[t.TABLE]].cells[node.name] if is_cell else None
