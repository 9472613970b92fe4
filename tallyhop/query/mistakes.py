"""Three mistakes that SQL makes in silence. The query runs as it was written, and the answer says what happened."""

from collections.abc import Iterator

from sqlglot import exp

from tallyhop.catalog.tables import Column
from tallyhop.core import filters as f
from tallyhop.core.answer import Notice
from tallyhop.core.quantities import show_number
from tallyhop.core.text import clip, fold
from tallyhop.core.units import dimension_of, from_base, to_base
from tallyhop.query import tree as t
from tallyhop.query.database import Database
from tallyhop.query.doubt import flags_in
from tallyhop.query.forms import others_of
from tallyhop.query.frame import Cells, Frame, Frames, quoted
from tallyhop.query.rows import Rows
from tallyhop.run import Run
from tallyhop.store.protocol import View

_MOST_NAMED = 8
_ROW = "#row"


def _literals(node: exp.Column) -> list[exp.Expr]:
    """Those that a column, or one of its members, is to equal."""
    if isinstance(node.parent, exp.ArrayContains) and node.arg_key == "this":
        others = [node.parent.expression]
    else:
        others = list(others_of(node)) if isinstance(node.parent, exp.EQ | exp.NEQ | exp.In) else []
    return [each for each in others if each.is_string or each.is_number]


async def check_literals(run: Run, tree: exp.Query, frames: Frames, database: Database) -> list[Notice]:
    """Warn of each literal that its column never holds, and spell the others as the column does."""
    doubts = []
    for node in [each for each in tree.find_all(exp.Column) if t.CELLS in each.meta]:
        frame = frames[node.meta[t.TABLE]]
        cells = frame.cells[node.name]
        if (column := cells.column) is None or cells.form not in ("text", "list", "number"):
            continue
        for literal in _literals(node):
            if literal.is_string and cells.form != "number":
                cells.sought.add(fold(literal.name))
                literal.set("this", cells.spellings.get(fold(literal.name), literal.name))
            is_held = (
                _is_in_columns(database, frame, cells, literal)
                if isinstance(frame.records, Rows)
                else _is_held(run.corpus.view, frame, cells, literal)
            )
            if not await is_held:
                said = f"No {frame.table.kind.name} has {column.name} {clip(t.sql_of(literal), 80)}"
                run.warn(f"{said}{_held(cells, column)}.", "never_held")
            if (
                column.type == "list"
                and cells.form == "text"
                and column.info
                and await run.corpus.view.count(
                    f.all_of(frame.table.filter, f.Equals(f.parts_key(column.info.key), (fold(literal.name),)))
                )
            ):
                text = f"{column.name} is a list, and = compares the whole of it. Use list_contains to test a member."
                doubts.append(Notice(code="doubt", text=text))
    return doubts


async def _is_in_columns(database: Database, frame: Frame, cells: Cells, literal: exp.Expr) -> bool:
    column, value = quoted(cells.name), t.sql_of(literal)
    if cells.flag or literal.is_string != (cells.form != "number"):
        return True
    test = f"list_contains({column}::VARCHAR[], {value})" if cells.form == "list" else f"{column} = {value}"
    return bool((await database.run(f"SELECT 1 FROM {quoted(frame.name)} WHERE {test} LIMIT 1")).rows)


async def _is_held(view: View, frame: Frame, cells: Cells, literal: exp.Expr) -> bool:
    """The store is asked about the records that were not fetched."""
    column = cells.column
    assert column
    if cells.form == "number":
        if not literal.is_number or any(value is not None and value == literal.to_py() for value in cells.values):
            return True
    elif literal.name in cells.spellings.values() or any(
        literal.name in (value if isinstance(value, list) else [value]) for value in cells.values
    ):
        return True
    if len(frame.records) == frame.table.kind.count or not frame.table.kind.groups:
        return any(cell.is_unsure for cell in cells.notes.values())
    if not column.info or column.is_link or column.info.is_declared or column.info.key in frame.table.kind.borrowed:
        return column.info is not None or column.name != "_id"
    if cells.form == "number" and column.info.has_bare_numbers:
        return True
    if cells.form == "number":
        number = to_base(float(literal.to_py()) * column.scale, column.unit)
        where: f.Filter = f.Compare(f.number_key(column.info.key, dimension_of(column.unit)), "=", number)
    elif column.is_key and any(fold(str(value)) == fold(literal.name) for value in cells.values):
        return False
    else:
        where = f.member(column.info.key, [literal.name])
    return bool(await view.count(f.all_of(frame.table.filter, where)))


def _held(cells: Cells, column: Column) -> str:
    info = column.info
    if info and info.range and cells.form == "number" and not (info.values and len(info.values) <= _MOST_NAMED):
        low, high = (show_number(from_base(each, column.unit) / column.scale) for each in info.range)
        return f"; its values run from {low} to {high}"
    values = list(info.values) if info and not column.is_link else []
    if not values:
        return ""
    is_all = info is not None and info.complete and len(values) <= _MOST_NAMED
    return f"; its values {'are' if is_all else 'include'} {', '.join(clip(v, 40) for v in values[:_MOST_NAMED])}"


async def repeated_rows(tree: exp.Query, database: Database) -> list[Notice]:
    """A sum or a mean over a join that gives some row more than once in one group."""
    found = []
    for place in range(len(_summed(tree)) if tree.find(exp.Join) else 0):
        total, term = _summed(tree.copy())[place]
        select, window = total.parent_select, t.window_of(total)
        if select is None or t.is_correlated(select) or (window and t.is_aggregated(select)):
            continue
        names = ", ".join(dict.fromkeys(each.name.partition("#")[0] or "a reading" for each in t.own(term, exp.Column)))
        if not (rows := list(dict.fromkeys(row for each in t.own(term, exp.Column) for row in _rows_of(each, select)))):
            continue
        keys = (window.args.get("partition_by") or []) if window else t.keys_of(select)
        keys = [each for key in keys for each in (key.find_all(exp.Column) if isinstance(key, t.GROUPINGS) else [key])]
        tests = [
            t.where_of(select),
            exp.paren(total.this).is_(exp.null()).not_(),
            exp.paren(term).is_(exp.null()).not_(),
        ]
        tests += (
            [term.parent.this]
            if isinstance(term.parent, exp.If) and term.parent.parent and not term.parent.parent.this
            else []
        )
        tests += [total.parent.expression.this] if isinstance(total.parent, exp.Filter) else []
        query = t.over_rows(select, exp.true(), where=t.all_of(tests)).group_by(*(k.copy() for k in keys), *rows)
        if await database.rows(query.having(exp.Count(this=exp.Star()) > 1).limit(1)):
            text = f"A join repeats rows, so {total.key}({names}) takes some values twice. Group before joining."
            found.append(Notice(code="repeated_rows", text=text))
    return found


def _summed(tree: exp.Expr) -> list[tuple[exp.Expr, exp.Expr]]:
    """Each sum or mean, with each of the values that it adds."""

    def terms(node: exp.Expr) -> list[exp.Expr]:
        if isinstance(node, exp.Paren | exp.Cast | exp.Round | exp.Coalesce):
            return terms(node.this)
        if isinstance(node, exp.Add):
            return [*terms(node.left), *terms(node.right)]
        if isinstance(node, exp.Case):
            values = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
            return [term for value in values if value is not None for term in terms(value)]
        return [] if isinstance(node, exp.Distinct) else [node]

    return [(total, term) for total in tree.find_all(exp.Sum, exp.Avg) for term in terms(total.this)]


def _rows_of(node: exp.Column, select: exp.Select) -> Iterator[exp.Expr]:
    """Columns that tell which row a value is from. They are added to the subqueries that the value comes through."""
    source = next((each for each in t.sources_of(select) if each.alias_or_name == node.table), None)
    if source is not None and t.TABLE in source.meta:
        yield t.column(node.table, t.NUMBER)
    elif source is not None and isinstance(inner := t.query_behind(source), exp.Select):
        value = next((each for each in inner.expressions if each.alias_or_name == node.name), None)
        if value is None or inner.args.get("distinct") or source.alias_column_names:
            yield node.copy() if value is None else exp.func("uuid")
            return
        rows: list[exp.Expr] = [exp.Window(this=exp.RowNumber())]
        if not t.is_aggregated(inner) and not value.find(exp.Window):
            rows = [row for each in t.own(value, exp.Column) for row in _rows_of(each, inner)] or rows
        for row in rows:
            name = f"{_ROW}{len(inner.expressions)}"
            inner.append("expressions", exp.alias_(row, name, quoted=True))
            yield t.column(node.table, name)
    else:
        yield exp.func("uuid")


async def lost_nulls(tree: exp.Query, database: Database) -> list[Notice]:
    """Rows that NOT, or NOT IN, leaves out only because a value is missing."""
    found = []
    for select in tree.find_all(exp.Select):
        where = t.where_of(select)
        for place in range(len(_negations(where)) if not t.is_correlated(select) else 0):
            changed = exp.paren(where)
            negation = _negations(changed)[place]
            negation.replace(exp.Coalesce(this=negation.copy(), expressions=[exp.true()]))
            lost = t.all_of([t.is_true(changed), exp.not_(t.is_true(where)), *map(exp.not_, flags_in(negation))])
            [(count,)] = await database.rows(t.over_rows(select, exp.Count(this=exp.Star()), where=lost))
            if count:
                is_in = isinstance(t.bare(negation.this), exp.In)
                remedy = "Use NOT EXISTS, or say IS NULL" if is_in else "Use IS NOT TRUE"
                text = (
                    f"{'NOT IN' if is_in else 'NOT'} leaves out {count:,} {'row' if count == 1 else 'rows'} "
                    f"only because a value is missing. {remedy} to keep such rows."
                )
                found.append(Notice(code="lost_nulls", text=text))
    return found


def _negations(condition: exp.Expr) -> list[exp.Expr]:
    nodes = (node for node in t.own(condition, exp.Expr) if not node.find_ancestor(exp.Case))
    return [
        node
        for node in nodes
        if (isinstance(node, exp.Not) and not isinstance(t.bare(node.this), exp.Is | exp.Exists))
        or node.args.get("negate")
    ]
