"""Read: each function that reaches into text becomes a column, filled only for the records that are still open.

WHERE weight > 5 AND holds(m, 'It is red')        WHERE weight > 5 AND m."#read0"
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from sqlglot import exp

from tallyhop.catalog.tables import ID
from tallyhop.core.data import Record
from tallyhop.core.filters import Comparison
from tallyhop.core.quantities import Quantity
from tallyhop.core.results import Cell, Row
from tallyhop.core.text import stems
from tallyhop.query import tree as t
from tallyhop.query.calls import Call, call_of
from tallyhop.query.database import Database, TooCostly
from tallyhop.query.doubt import READ, certain, possible, settle
from tallyhop.query.frame import Cells, Frame, Frames
from tallyhop.query.functions import OVER_TEXT
from tallyhop.query.pushdown import named_ids
from tallyhop.query.rows import Rows
from tallyhop.reading import cells as reading
from tallyhop.reading.mentions import mentioning, mentions
from tallyhop.run import Run

IN_OTHER_WORDS = "No record says so in words that the built-in reader knows; one may say it in others."
_MOST_READ = 200_000
_OPS: dict[type[exp.Expr], Comparison] = {exp.EQ: "=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
Bounds = tuple[tuple[Comparison, float], ...]


@dataclass(frozen=True, slots=True)
class _Use:
    """A call, and what its place in the query asks of it."""

    call: Call
    frame: Frame
    bounds: Bounds
    is_negated: bool
    """What matters is that it is false, so silence must not pass for a "no"."""


class Reader:
    def __init__(self, run: Run, database: Database, frames: Frames, tree: exp.Query) -> None:
        self._run, self._database, self._frames, self._tree = run, database, frames, tree
        self._made: dict[tuple[object, ...], Cells] = {}
        self.settled: dict[tuple[str, str], str] = {}
        self.doubts: list[str] = []
        self.tools: dict[str, None] = {}
        self.categories: tuple[str, ...] = ()
        self._has_topic = any(t.name_of(node) == "about" for node in tree.find_all(exp.Anonymous))

    async def read(self, select: exp.Select) -> None:
        """The tests of WHERE go first, since they decide which records the other calls are about."""

        def turn(node: exp.Expr) -> tuple[bool, int]:
            return _condition_of(node) is not select.args.get("where", False), OVER_TEXT.index(t.name_of(node))

        while calls := [
            node
            for node in t.own(select, exp.Anonymous)
            if t.is_text_call(node) and not _holds_a_call(node.expressions[:1])
        ]:
            await self._replace(min(calls, key=turn), select)

    async def _replace(self, node: exp.Expr, select: exp.Select) -> None:
        call = call_of(node)
        frame = self._frames[call.subject.meta[t.TABLE]]
        indexes = await self._open(node, call, select)
        whole, bounds = _with_bounds(node, call)
        use = _Use(call, frame, bounds, _is_negated(whole))
        is_claim = call.function == "holds" or call.type == "boolean"
        key = (frame.name, call.subject.table, t.sql_of(node), bounds, (is_claim or bool(bounds)) and use.is_negated)
        cells = self._made.get(key) or Cells(f"{READ}{len(self._made)}", "boolean", [None] * len(frame.records))
        is_again = key in self._made and call.function in ("theme", "about")
        if not is_again and ((indexes := [n for n in indexes if n not in cells.notes]) or key not in self._made):
            for index, cell in zip(indexes, await self._cells(use, node, indexes, cells), strict=True):
                cells.put(index, cell)
            cells.is_compared, cells.is_claim = bool(bounds), is_claim or bool(bounds)
            await frame.store(self._database, cells)
        self._made[key] = cells
        if skimmed := sum(cells.notes[n].is_skimmed for n in indexes):
            self.doubts.append(
                f"In {skimmed:,} long records the model saw only the likeliest passages, which do not say."
            )
        if is_claim:
            self._doubt_silence(whole, [cells.notes[n] for n in indexes])
        made = t.column(call.subject.table, cells.name)
        made.meta.update({t.TABLE: frame.name, t.OWNER: call.subject.meta[t.OWNER], t.CELLS: cells.name})
        whole.replace(made)
        if not t.is_text_call(made.parent or made):
            await settle(made, self._frames, self._database, self.settled)

    async def _open(self, node: exp.Expr, call: Call, select: exp.Select) -> list[int]:
        """The records whose cell can change the result."""
        frame = self._frames[call.subject.meta[t.TABLE]]
        is_own = call.subject.meta[t.OWNER] == select.meta[t.OWNER]
        joins = select.args.get("joins") or []
        if call.function == "mentions" or not is_own or _holds_a_call(joins) or any(map(_is_outer, joins)):
            return list(range(len(frame.records)))

        def is_open(test: exp.Expr) -> bool:
            return _holds_a_call([test]) or _is_outer(test, select)

        where, condition = t.where_of(select, guards=False), _condition_of(node)
        if condition is not None and condition.parent is select:
            tests = [possible(where, is_open, takes_silence=True), exp.not_(certain(where, is_open))]
        else:
            tests = [possible(where, is_open) if any(map(is_open, t.conjuncts(where))) else t.is_true(where)]
            if condition is not None:
                tests += [possible(condition.this, is_open), exp.not_(certain(condition.this, is_open))]
        query = t.over_rows(select, t.column(call.subject.table, t.NUMBER), where=t.all_of(tests)).distinct()
        return sorted(number - frame.first for (number,) in await self._database.rows(query) if number is not None)

    async def _cells(self, use: _Use, node: exp.Expr, indexes: Sequence[int], cells: Cells) -> Sequence[Cell]:
        run, call, kind = self._run, use.call, use.frame.table.kind
        if call.function == "mentions":
            if call.subject.name == ID:
                self.tools["keyword"] = None
                if not isinstance(rows := use.frame.records, Rows):
                    return await mentioning(run.corpus, kind, use.frame.at(indexes), call.words)
                places = await mentions(
                    run.corpus.view, use.frame.table.filter, call.words, run.corpus.searcher.languages
                )
                ids, absent = rows.ids(), Cell(False)
                return [Cell(True, places=(places[ids[n]],)) if ids[n] in places else absent for n in indexes]
            wanted = f" {' '.join(stems(call.words))} "
            texts = await use.frame.values(self._database, use.frame.cells[call.subject.meta[t.CELLS]])
            has = cache(lambda text: Cell(wanted in f" {' '.join(stems(text))} "))
            return [Cell() if texts[n] is None else has(str(texts[n])) for n in indexes]
        is_read = call.function in ("about", "theme") or _has_prose(use.frame, run.caller is not None)
        if is_read and len(indexes) > _MOST_READ and isinstance(use.frame.records, Rows):
            raise TooCostly(
                f"{call.function} would read {len(indexes):,} rows, and the limit is "
                f"{_MOST_READ:,}. Add a condition on a column."
            )
        records = await asyncio.to_thread(use.frame.at, indexes) if is_read else []
        if call.function in ("about", "theme"):
            self.tools["vector"] = None
            cells.form = "text" if call.function == "theme" else "boolean"
            cells.is_theme = call.function == "theme"
            found = await self._by_meaning(use, node, indexes)
            return [found.get(record.id) or Cell() for record in records]
        self.tools["scan"] = None
        alias = call.subject.table.rstrip("_0123456789")
        ask = call.ask(alias if alias.isalpha() and len(alias) > 2 and alias != use.frame.name else kind.name)
        if not is_read:
            cells.form = (
                "boolean" if use.bounds or ask.want == "claim" else "number" if ask.want == "quantity" else "text"
            )
            self.doubts.append(f"The {kind.plural} hold only numbers, codes and labels, so there is no text to read.")
            return [Cell()] * len(indexes)
        if ask.want == "claim":
            return await reading.claims(run, kind, records, ask, needs_denial=use.is_negated)
        if use.bounds:
            limits = tuple((op, Quantity(amount, ask.unit)) for op, amount in use.bounds)
            ask = replace(ask, bounds=limits)
            return await reading.comparisons(run, kind, records, ask, is_negated=use.is_negated)
        select = node.parent_select
        is_lookup = bool(select and named_ids(select) and not t.is_aggregated(select) and not select.find(exp.Window))
        values = await reading.values(
            run, kind, records, ask, is_open=call.type == "any", as_written=is_lookup and not ask.unit
        )
        cells.form, cells.unit = values.form, values.unit
        return values.cells

    async def _by_meaning(self, use: _Use, node: exp.Expr, indexes: Sequence[int]) -> dict[str, Cell]:
        from tallyhop.reading.themes import grouping, topics  # these bring in numpy
        from tallyhop.reading.themes.texts import Text, texts_of

        run, call, frame, kind = self._run, use.call, use.frame, use.frame.table.kind
        given = [frame.cells[each.meta[t.CELLS]] for each in node.expressions[0].find_all(exp.Column)]
        keys = [cells.column.info.key for cells in given if cells.column and cells.column.info]
        is_read = given[0].column is None
        if is_read:
            own = ((frame.records[n], given[0].notes[n]) for n in indexes if given[0].values[n] is not None)
            texts = [Text(str(cell.value), _row(record, cell)) for record, cell in own if cell.places]
        else:
            texts = await texts_of(run.corpus, kind, [frame.records[n] for n in indexes], keys)
        if call.function == "about":
            cells = await topics.about(run, texts, call.choices)
            inferred = f"Which {kind.plural} are about {' or '.join(call.choices)} is inferred from their meaning."
            run.warn(inferred)
            if not any(cell.value for cell in cells.values()):  # they may only use other words
                self.doubts.append(inferred)
            return cells
        is_alone = is_read or self._has_topic or call.choices or call.k  # a topic's themes are finer than its kind's
        background = texts if is_alone else await grouping.background_of(run.corpus, kind, texts, keys)
        cells, doubts = await grouping.themes(
            run, kind, texts, background=background, categories=call.choices, k=call.k
        )
        self.doubts += doubts
        self.categories = call.choices
        if is_read:
            cells |= {frame.records[n].id: given[0].notes[n] for n in indexes if given[0].notes[n].is_unsure}
        return cells

    def _doubt_silence(self, call: exp.Expr, cells: Sequence[Cell]) -> None:
        condition = _condition_of(call)
        is_test = condition is not None and call in t.conjuncts(condition)
        is_supported = any(cell.value or (is_test and cell.is_unsure) for cell in cells)
        if cells and (is_test or condition is None) and not (is_supported or self._run.caller):
            self.doubts.append(IN_OTHER_WORDS)


def _row(record: Record, cell: Cell) -> Row:
    return Row(record.name, record.id, cell.places)


def _has_prose(frame: Frame, has_model: bool) -> bool:
    """A chat model can make something of a name or a label. The encoders would only guess."""
    infos = (
        c.info for c in frame.table.columns.values() if c.type in ("text", "list") and not (c.is_key or c.is_hidden)
    )
    is_worded = any(info and not info.is_code and (info.is_worded or has_model) for info in infos)
    return is_worded or not frame.table.kind.has_rows or bool(frame.table.kind.described_in)


def _holds_a_call(nodes: Sequence[exp.Expr]) -> bool:
    return any(t.is_text_call(each) for node in nodes for each in node.walk())


def _is_outer(node: exp.Expr, select: exp.Select | None = None) -> bool:
    """Whether part of a select uses a column of a select around it."""
    select = select or node.parent_select
    inside = {each.meta.get(t.OWNER) for each in (select, *node.find_all(exp.Select)) if each}
    return any(t.OWNER in each.meta and each.meta[t.OWNER] not in inside for each in node.find_all(exp.Column))


def _condition_of(node: exp.Expr) -> exp.Where | None:
    """The WHERE, of a select or of a FILTER, that a call helps to decide. A guard decides nothing."""
    above: exp.Expr | None = node
    while above is not None and not isinstance(above, exp.Select | exp.Where):
        if above.meta.get(t.GUARD):
            return None
        above = above.parent
    return above if isinstance(above, exp.Where) else None


def _is_negated(test: exp.Expr) -> bool:
    """Outside a condition both values are shown, so there a "no" must be a real one as well."""
    while isinstance(test.parent, exp.Paren):
        test = test.parent
    parent = test.parent
    if isinstance(parent, exp.Is):
        return bool(parent.expression != exp.true())
    if _condition_of(test) is None:
        return True
    if isinstance(parent, exp.EQ | exp.NEQ) and isinstance(parent.expression, exp.Boolean):
        return t.is_negated(parent) ^ (bool(parent.expression.this) == isinstance(parent, exp.NEQ))
    return t.is_negated(test)


def _bounds_of(test: exp.Expr | None, node: exp.Expr) -> Bounds:
    if test is None or test.this != node:
        return ()
    limits: list[tuple[Comparison, exp.Expr]] = []
    if isinstance(test, exp.Between):
        limits = [(">=", test.args["low"]), ("<=", test.args["high"])]
    elif type(test) in _OPS:
        limits = [(_OPS[type(test)], test.expression)]
    return tuple((op, float(limit.to_py())) for op, limit in limits) if all(x.is_number for _, x in limits) else ()


def _with_bounds(node: exp.Expr, call: Call) -> tuple[exp.Expr, Bounds]:
    """The comparison that a read stands in, with its limits. A reader often knows which side a value is on without
    knowing the value. Other limits on the same read, joined by AND, are taken in and become TRUE.
    """
    test = node.parent
    if test is None or not (call.unit or call.type == "number") or not (bounds := _bounds_of(test, node)):
        return node, ()
    top = test
    while isinstance(top.parent, exp.And):
        top = top.parent
    for other in t.conjuncts(top):
        if other is not test and (more := _bounds_of(other, node)):
            bounds += more
            other.replace(exp.true())
    return test, bounds
