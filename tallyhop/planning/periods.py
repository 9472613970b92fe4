"""Questions on a table that has a column for each month or quarter, which add up along a row."""

import re
from collections.abc import Sequence

from tallyhop.core.dates import MONTHS
from tallyhop.core.question import Words
from tallyhop.core.text import is_plural
from tallyhop.planning import plan as p
from tallyhop.planning.ranked.cues import bits, union, ways_of
from tallyhop.planning.ranked.links import Linked, link
from tallyhop.planning.ranked.sample import Attribute, Sheet, sample_of
from tallyhop.planning.ranked.ties import Mention
from tallyhop.query.tree import sql_name, sql_text
from tallyhop.search.corpus import Corpus

_FEWEST = 3
_QUARTER = re.compile(r"q[1-4]")
_UNNAMED = 'The columns do not say what they hold, so they were taken as "{}".'


def _period(word: str) -> int | str | None:
    return MONTHS.get(word) or (word if _QUARTER.fullmatch(word) else None)


def _periods(sheet: Sheet) -> dict[int | str, Attribute]:
    """None where a month comes twice, as it does for two years or two measures."""
    numbers = [x for x in sheet.attributes if x.sort == "number" and x.label]
    found = [(period, x) for x in numbers if (period := _period(x.label.split()[0])) and len(x.label.split()) < 3]
    months = [pair for pair in found if isinstance(pair[0], int)]
    found = months or found
    return dict(found) if len(dict(found)) == len(found) >= _FEWEST else {}


def _named(words: Words, periods: dict[int | str, Attribute]) -> tuple[list[int | str], int]:
    """The periods that the question names, and the tokens that do."""
    said = {i: x for i in range(len(words)) if (x := _period(words.low(i))) and (x != 5 or words[i].text != "may")}
    places, named = list(said), list(said.values())
    between = {words.low(i) for i in range(places[0], places[-1])} if len(places) == 2 else set()
    is_span = between & {"to", "through", "until", "-"} or (between and words.low(places[0] - 1) == "between")
    if is_span and set(named) <= periods.keys():
        order = list(periods)
        named = order[order.index(named[0]) : order.index(named[1]) + 1]
    if all(isinstance(each, int) for each in periods):
        named = [m for x in named for m in (range(3 * int(x[1]) - 2, 3 * int(x[1]) + 1) if isinstance(x, str) else [x])]
    return named, bits(places)


def _is_all_of_them(linked: Linked, sheet: Sheet, mention: Mention) -> bool:
    """ "The total of the shops" is one figure, though a column is called "shop"."""
    words, is_the_table = linked.words, any(each.tokens & mention.tokens for each in linked.tables[sheet])
    is_whole = words.low(mention.first - 1) in ("the", "all") and is_plural(words.low(mention.last))
    return is_the_table and is_whole and not linked.cue("group", "order", "top", "compare")


def _change(linked: Linked) -> str:
    """The word that asks for one, unless the table has that word itself."""
    places = (at.start for at in linked.cues["growth"])
    return next((linked.words.low(i) for i in places if linked.roles[i] not in ("value", "part", "column")), "")


def _figure(linked: Linked, columns: Sequence[str], is_a_mean: bool) -> str:
    """The change from the first period to the last, or their total, or its mean over those that have a figure."""
    if change := _change(linked):
        is_a_fall = change.startswith(("de", "dr", "f"))
        return f"sum({columns[0]} - {columns[-1]})" if is_a_fall else f"sum({columns[-1]} - {columns[0]})"
    total = f"sum({' + '.join(f'coalesce({x}, 0)' for x in columns) if len(columns) > 1 else columns[0]})"
    return f"{total} / ({' + '.join(f'least(count({x}), 1)' for x in columns)})" if is_a_mean else total


def _select(linked: Linked, sheet: Sheet, columns: Sequence[Attribute], where: str, by: Attribute | None) -> str | None:
    words, source = linked.words, f"FROM {sql_name(sheet.table.name)}{where}"
    top = next((words.low(at.start) for at in linked.cues["top"]), "")
    ways = (True,) if top in ("best", "top") else (False,) if top == "worst" else ways_of(top, None)
    is_a_mean = bool(linked.cue("avg") and words.find(r"month\w*") and columns[0].label.split()[0] in MONTHS)
    if (top and len(ways) > 1) or linked.cue("median", "share", "more") or linked.amounts:
        return None
    if (linked.cue("avg") and not is_a_mean) or (_change(linked) and len(columns) < 2):
        return None
    order = f"ORDER BY total{' DESC' * ways[0]}"
    ranked = f" QUALIFY rank() OVER ({order}) = 1" if top else ""
    unit = next((x for x in ("month", "quarter") if x in (t.stem.removesuffix("li") for t in words.tokens)), None)
    if unit and not is_a_mean:
        if (unit == "month") != (columns[0].label.split()[0] in MONTHS) or by or _change(linked):
            return None
        each = (f"SELECT {sql_text(x.name)} AS {unit}, sum({sql_name(x.name)}) AS total {source}" for x in columns)
        return f"SELECT {unit}, total FROM ({' UNION ALL '.join(each)}){ranked}"
    total = _figure(linked, [sql_name(x.name) for x in columns], is_a_mean)
    if by or top:
        return f"SELECT {sql_name((by or sheet.title).name)}, {total} AS total {source} GROUP BY 1{ranked} {order}"
    return f"SELECT {total} AS total {source}" if linked.cue("sum", "avg") or _change(linked) else None


async def plan_periods(corpus: Corpus, words: Words, among: p.Among | None) -> p.Plan | None:
    """None unless the question is a total, a ranking or a breakdown, and names no other number."""
    labels = ((info.label.lower().split() or [""])[0] for kind in corpus.catalog.kinds for info in kind.fields.values())
    if sum(bool(_period(label)) for label in labels) < _FEWEST:
        return None
    sample = await sample_of(corpus)
    linked = link(words, sample)
    wide = [(sheet, periods) for sheet in sample.sheets if (periods := _periods(sheet))]
    wide = [each for each in wide if linked.tables[each[0]]] or wide
    if len(wide) != 1 or (among and among.kind != wide[0][0].table.kind.name):
        return None
    sheet, periods = wide[0]
    named, used = _named(words, periods)
    if not (named or linked.cue("sum", "top") or words.find(r"(?:month|quarter)\w*")):
        return None
    values = [x for x in linked.values if x.fit == "whole" and x.attribute.sort == "text" and not bits(x.at) & used]
    others = [(x, m) for x, own in linked.columns.items() for m in own if m.strength >= 0.9 and not m.tokens & used]
    if _change(linked) and (not named or (linked.cue("top") and _change(linked).startswith("change"))):
        return None
    if not set(named) <= periods.keys() or any(x.attribute.sheet is not sheet for x in values):
        return None
    if any(x.sheet is not sheet or x.sort != "text" for x, _ in others):
        return None
    counted = next((at.stop for at in linked.cues["count"] if at.stop < len(words)), None)
    if counted is not None and linked.roles[counted] in ("column", "table"):
        return None
    tests: dict[Attribute, list[str]] = {}
    for each in values:
        tests.setdefault(each.attribute, []).extend(map(sql_text, each.values))
    left_out = words.find("excluding|except(?: for)?")
    if linked.cue("not") and not (left_out and len(tests) == 1 and values[0].at.start == left_out.stop):
        return None
    conditions = [f"{sql_name(x.name)} {'NOT IN' if left_out else 'IN'} ({', '.join(own)})" for x, own in tests.items()]
    if among:
        conditions.append(f"_id IN ({', '.join(map(sql_text, among.shown_ids)) or 'NULL'})")
    where = " AND ".join(conditions)
    by = next((x for x, m in others if len(tests.get(x, ())) != 1 and not _is_all_of_them(linked, sheet, m)), None)
    sql = _select(
        linked, sheet, [periods[x] for x in periods if x in named or not named], where and f" WHERE {where}", by
    )
    used |= union(bits(x.at) for x in values) | union(m.tokens for _, m in others) | linked.cue(*linked.cues)
    used |= union(m.tokens for m in linked.tables[sheet])
    left = [i for i in words.content() if not used >> i & 1 and not words.low(i).startswith(("month", "quarter"))]
    doubts = [_UNNAMED.format(words.say(left))] if left else []
    return p.Plan([p.Sql(sql, sheet.table.kind.name)], doubts) if sql and len(left) < 3 else None
