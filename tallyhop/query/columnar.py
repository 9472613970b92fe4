"""Make the cells of a table that is kept in columns, inside DuckDB.

A cell depends only on its text. So Python makes one for each different text, as it would for any record, and a join
spreads those over the rows. Where the texts are many, SQL makes the plain ones by itself.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from decimal import Decimal

from tallyhop.catalog import tables as names
from tallyhop.catalog.cells import Form, cell_of
from tallyhop.catalog.tables import Column
from tallyhop.core.catalog import Catalog
from tallyhop.core.data import Record
from tallyhop.core.values import BLANKS
from tallyhop.query.database import Database
from tallyhop.query.frame import Cells, Frame, quoted
from tallyhop.query.rows import Rows, Stretch
from tallyhop.query.tree import NUMBER
from tallyhop.store.columns.conditions import is_plainly_written
from tallyhop.store.columns.duck import ISO_TIME, PLAIN_NUMBER, among, literal
from tallyhop.store.columns.table import FEW_VALUES, Table

_PLAIN_TEXT = r"[!-~]+( [!-~]+)*"
_VALUE = "#value"
Wanted = Mapping[str, tuple[Column, Form]]
Make = Callable[[Frame, str, Column, Form], Awaitable[Cells]]


@dataclass(slots=True)
class _Spread:
    """How the rows of one stretch get their cells."""

    texts: list[str] = field(default_factory=list)
    """Those that Python reads. Each is an entry, numbered from `first`."""
    first: int = 0
    text: str = "NULL::VARCHAR"
    is_plain: str = "false"
    plain: str = "NULL"


def _plain(table: Table, place: int, column: Column, form: Form) -> tuple[str, str] | None:
    """A test for the texts whose cells SQL can make, and the value that it makes."""
    text = f"c{place}"
    is_text = (
        f"regexp_full_match({text}, '{_PLAIN_TEXT}') AND NOT ends_with({text}, "
        f"'.') AND NOT {among(f'lower({text})', BLANKS)}"
    )
    if form in ("text", "given"):
        return is_text, text if form == "text" else "true"
    if form == "number" and is_plainly_written(table, place):
        cells = [cell_of(table.fields(place, each), column, form) for each in ("7", "-12.5")]
        return (f"regexp_full_match({text}, '{PLAIN_NUMBER}')", text) if cells == [7, Decimal("-12.5")] else None
    if form in ("date", "timestamp"):
        is_time = f"regexp_full_match({text}, '{ISO_TIME}') AND try_cast({text} AS TIMESTAMP) IS NOT NULL"
        return f"{is_time} AND {text}[12:13] <> '24'", text if form == "timestamp" else f"{text}[:10]"
    return None


def _spread(
    stretch: Stretch, frame: Frame, column: Column, form: Form, catalog: Catalog
) -> tuple[_Spread, list[Record]]:
    """Also a record for each entry, with only the fields that its text gives."""
    if not stretch.part:
        return _Spread(), list(stretch.records)
    table, info = stretch.part.table, column.info
    if info is None:
        return _Spread(is_plain="true", plain=_built_in(stretch, frame, column.name, form, catalog)), []
    places = table.places_of(info.via or info.key)
    places = [n for n in places if table.labels[n] == column.header] or places
    if not places:
        return _Spread(), [table.template()]
    spread = _Spread(text=f"c{places[0]}")
    is_own = not (info.via or column.is_link) and table.keys[places[0]] == info.key
    if is_own and table.distinct[places[0]] > FEW_VALUES and (plain := _plain(table, places[0], column, form)):
        spread.is_plain, spread.plain = f"coalesce({plain[0]}, false)", plain[1]
    odd = stretch.part.narrowed(f"{spread.text} IS NOT NULL AND NOT {spread.is_plain}")
    if table.distinct[places[0]] > FEW_VALUES or form not in ("text", "list"):
        spread.texts = [text for (text,) in odd.rows(f"DISTINCT {spread.text}", "ORDER BY 1")]
    else:  # of several spellings, the first in the file stands for all
        spread.texts = [text for (text,) in odd.rows(spread.text, "GROUP BY 1 ORDER BY min(n)")]
    return spread, [table.template(), *(table.template(table.fields(places[0], text)) for text in spread.texts)]


def _built_in(stretch: Stretch, frame: Frame, name: str, form: Form, catalog: Catalog) -> str:
    assert stretch.part
    table, kind = stretch.part.table, frame.table.kind
    source = table.form.source_id

    def text_of(key: str) -> str:
        return next((f"c{place}" for place, own in table.keys.items() if own == key), "NULL")

    if name == names.ID:
        own = table.record_key_sql
        if kind.is_key_declared:
            declared = " || ', ' || ".join([*map(text_of, kind.key)])
            own = f"""coalesce({literal(",".join(kind.key).replace(" ", "_") + "=")} || {declared}, {own})"""
        is_ambiguous = source in catalog.ambiguous or not catalog.kind_of(table.template())
        return f"{literal(f'{source}#')} || {own}" if is_ambiguous else own
    return {
        names.NAME: f"coalesce({text_of(kind.name_field)}, {table.name_sql})",
        names.SOURCE: literal(catalog.path_of(source)),
        names.ROW: f"index - {stretch.offset - 1}",
    }.get(name, "false" if form == "given" else "NULL")


def _decimals(stretch: Stretch, spread: _Spread) -> Decimal:
    """A number with as many decimals as any of the plain ones."""
    assert stretch.part
    longest = f"max(length(rtrim(split_part({spread.text}, '.', 2), '0'))) FILTER ({spread.is_plain})"
    return Decimal(1).scaleb(-(stretch.part.rows(longest)[0][0] or 0))


@dataclass(frozen=True, slots=True)
class _Made:
    """One column's entries, in a table of their own."""

    cells: Cells
    entries: str
    spreads: Sequence[_Spread]
    type: str

    def join(self, stretch: Stretch, place: int) -> str:
        spread, table = self.spreads[place], quoted(self.entries)
        if not stretch.part:
            return f"JOIN {table} ON {table}.{quoted(NUMBER)} = index + {spread.first - stretch.offset}"
        return f"LEFT JOIN {table} ON {table}.stretch = {place} AND {table}.text = coalesce({spread.text}, '')"

    def columns(self, place: int) -> dict[str, str]:
        cells, table = self.cells, quoted(self.entries)
        entry, value = f"{table}.{quoted(NUMBER)}", f"{table}.{quoted(_VALUE)}"
        if (plain := self.spreads[place].plain) != "NULL":
            value = f"CASE WHEN {entry} IS NULL THEN ({plain})::{self.type} ELSE {value} END"
        found = {cells.name: value}
        if cells.flag:
            found[cells.flag] = f"coalesce({table}.{quoted(f'{_VALUE}#unsure')}, false)"
            found[f"{cells.name}#options"] = f"coalesce({table}.{quoted(f'{_VALUE}#options')}, [])"
        if cells.notes:
            found |= {cells.words: f"{table}.{quoted(f'{_VALUE}#words')}", f"{cells.name}#entry": entry}
        return found


async def load(database: Database, catalog: Catalog, frame: Frame, wanted: Wanted, make: Make) -> None:
    """Fill the frame's table. `make` gives the cells of ordinary records."""
    rows = frame.records
    assert isinstance(rows, Rows)
    made = [await _entries(database, catalog, frame, n, *pair, make) for n, pair in enumerate(wanted.items())]
    selects, shown = [], dict[str, str]()
    for place, stretch in enumerate(rows.stretches):
        source = (
            stretch.relation if stretch.part else f"range({stretch.offset}, {stretch.offset + stretch.size}) _(index)"
        )
        shown = {name: value for each in made for name, value in each.columns(place).items()}
        columns = [f"index + {frame.first} AS {quoted(NUMBER)}", *(f"{v} AS {quoted(n)}" for n, v in shown.items())]
        selects.append(
            f"SELECT {', '.join(columns)} FROM {source} {' '.join(each.join(stretch, place) for each in made)}"
        )
    loose = {each.cells.name for each in made if each.cells.is_loose}
    columns = [
        f"{quoted(name)}{' COLLATE nocase' if name in loose else ''} AS {quoted(name)}" for name in (NUMBER, *shown)
    ]
    with ExitStack() as stack:
        for part in (stretch.part for stretch in rows.stretches if stretch.part):
            stack.enter_context(part.reading())
        whole = f"SELECT {', '.join(columns)} FROM ({' UNION ALL '.join(selects)}) ORDER BY 1"
        await database.load(f"CREATE TABLE {quoted(frame.name)} AS {whole}")
    frame.stored |= shown.keys()
    for each in made:
        cells, noted = each.cells, []
        if cells.notes:
            entry = quoted(f"{cells.name}#entry")
            found = f"SELECT {quoted(NUMBER)}, {entry} FROM {quoted(frame.name)} WHERE {among(entry, cells.notes)}"
            noted = (await database.run(found)).rows
        notes = {number - frame.first: cells.notes[entry] for number, entry in noted}
        frame.cells[cells.name] = replace(cells, values=[], notes=notes)


async def _entries(
    database: Database, catalog: Catalog, frame: Frame, n: int, name: str, wanted: tuple[Column, Form], make: Make
) -> _Made:
    rows, (column, form) = frame.records, wanted
    assert isinstance(rows, Rows)
    spreads, entries, texts, places, more = [], list[Record](), list[str](), list[int](), list[Decimal]()
    for place, stretch in enumerate(rows.stretches):
        spread, records = await asyncio.to_thread(_spread, stretch, frame, column, form, catalog)
        spreads.append(replace(spread, first=len(entries)))
        entries += records
        texts += ["", *spread.texts][: len(records)] if stretch.part else [""] * len(records)
        places += [place] * len(records)
        if form == "number" and spread.is_plain not in ("true", "false"):
            more.append(await asyncio.to_thread(_decimals, stretch, spread))
    for add in rows.additions:
        entries = add(entries)
    cells = await make(Frame(frame.table, 0, entries), name, column, form)
    small, type_ = (
        Frame(names.Table(f"#entries {frame.number} {n}", frame.table.kind), 0, entries),
        cells.sql_type(more),
    )
    beside: dict[str, tuple[str, Sequence[object]]] = {"text": ("VARCHAR", texts), "stretch": ("INTEGER", places)}
    await small.store(database, replace(cells, name=_VALUE), type_=type_, beside=beside)
    return _Made(cells, small.name, spreads, type_)
