"""Words that ask for an operation which the chosen query lacks. They are no content, so `unused` lets them pass.

Each check looks at the SQL itself, whichever planner wrote it, and gives the words that it does not heed.
"""

import re
from collections.abc import Callable
from itertools import product

from tallyhop.catalog.tables import NAME
from tallyhop.core.dates import Period
from tallyhop.core.english import SOME_PEOPLE
from tallyhop.core.text import is_plural, stem, words
from tallyhop.core.units import CURRENCIES
from tallyhop.planning.ranked.links import Linked
from tallyhop.planning.ranked.sample import Attribute
from tallyhop.planning.ranked.ties import Found

_UNLINKED = ("word", "light", "alike", "sum")
_QUANTITIES = ("quantity", "qty", "units")
_OF_DOERS = ("er", "or", "ee", "ant", "ent", "ist", "by", "to", "lead", "host", "chair")
_MOST_GROUPS = 24  # a number with more values is an amount, and no grade or floor


def _has(sql: str, attribute: Attribute) -> bool:
    return bool(re.search(rf"(?i)(?<![\w']){re.escape(attribute.name)}(?![\w'])", sql))


def _in_query(linked: Linked, sql: str) -> list[Attribute]:
    """All the columns of the tables that the query reads."""
    sheets = (x for x in linked.tables if re.search(rf'(?:FROM|JOIN) "?{re.escape(x.table.name)}(?!\w)', sql))
    return [each for sheet in sheets for each in sheet.attributes]


def _role(linked: Linked, i: int) -> str:
    return linked.roles[i] if 0 <= i < len(linked.roles) else ""


def _a_tally(linked: Linked, sql: str) -> range | None:
    """ "Exactly one order" and "the average number of orders" both need a count of orders."""
    at = linked.words.find(r"(?:exactly|only|just) (?:one|1|a single)|(?:average|mean) number of")
    tallies = sql.partition(" FROM ")[2] if sql.startswith("SELECT count(*)") and " WHERE " in sql else sql
    is_counted = re.search(r"(?i)\b(?:count|len)\(", tallies)
    return at if at and _role(linked, at.stop) == "table" and not is_counted else None


def _a_blank(linked: Linked, sql: str) -> range | None:
    at = linked.words.find(r"blanks?|no (?:value|entry)")
    is_tested = re.search(r"\bIS NULL", re.sub(r'NOT (?:"[^"]*"|\S+) IS NULL', "", sql))
    return at if at and _role(linked, at[-1]) not in ("value", "column", "part") and not is_tested else None


def _a_limit(linked: Linked, sql: str) -> range | None:
    """ "At or below" is no ranking, and "by the end of 2025" has no first day."""
    if (at := linked.words.find("at or (?:below|above|under|over)")) and not re.search("[<>]=", _tests(sql)):
        return at
    at = linked.words.find("by(?: the end of)?")
    dated = (x for x in linked.amounts if at and x.at.start == at.stop)
    return at if " BETWEEN " in sql and any(isinstance(x.value, Period) or len(at or ()) > 1 for x in dated) else None


def _tests(sql: str) -> str:
    return sql.partition(" QUALIFY ")[0]


def _a_duration(linked: Linked, sql: str) -> range | None:
    """Neither the latest date nor the commonest value is the longest time."""
    if (at := linked.words.find("the longest$")) and "ORDER BY count(*)" in sql:
        return at
    at = linked.words.find(r"(?:took|takes?|lasted) (?:the )?(?:longest|shortest)")
    ordered = sql.rpartition("ORDER BY")[2]
    is_by_date = any(x.sort == "date" and _has(ordered, x) for x in _in_query(linked, sql))
    return at if at and is_by_date and not re.search(r"date_?diff| - ", sql, re.IGNORECASE) else None


def _a_person(linked: Linked, sql: str) -> range | None:
    """ "Who" is not answered by a date or a yes, nor by each group's highest figure."""
    shown = sql.partition(" FROM ")[0]
    impersonal = (x for x in _in_query(linked, sql) if (info := x.column.info) and info.type in ("date", "boolean"))
    is_no_one = any(_has(shown.partition(",")[0], x) for x in impersonal)
    is_a_figure = linked.words.find("each|every|per") and re.search(r"\b(?:max|min)\(", shown) and "GROUP BY 1" in sql
    return range(linked.asking, linked.asking + 1) if linked.opening == "who" and (is_no_one or is_a_figure) else None


def _a_state(linked: Linked, sql: str) -> range | None:
    """In "the oldest open ticket", "open" is a value, though a date is called `Opened`."""
    dates = {stem(word) for x in _in_query(linked, sql) if x.sort == "date" and _has(sql, x) for word in words(x.name)}
    for each in (x for x in linked.values if x.fit == "whole" and len(x.at) == 1):
        token = linked.words[each.at.start]
        is_spelled = token.low in map(str.lower, each.values) and not token.low.endswith("ed")
        if is_spelled and token.stem in dates and f"'{token.low}'" not in sql.lower():
            return each.at
    return None


def _an_event(linked: Linked, sql: str) -> range | None:
    """ "Closed in March" is about the date called `Closed`, where there is one."""
    dates = [x for x in _in_query(linked, sql) if x.sort == "date"]
    if not any(_has(sql, x) for x in dates):
        return None
    for mention in (m for x in dates if not _has(sql, x) for m in linked.columns.get(x, ()) if m.strength >= 1):
        is_shared = any(m.tokens & mention.tokens for x in dates if _has(sql, x) for m in linked.columns.get(x, ()))
        if linked.words.low(mention.last + 1) in ("in", "on", "before", "after", "since") and not is_shared:
            return range(mention.first, mention.last + 2)
    return None


def _a_quantity(linked: Linked, sql: str) -> range | None:
    """ "How many chairs" is not the number of orders for chairs, where each order has a quantity."""
    noun = linked.asking + 2
    if linked.opening != "how many" or _role(linked, noun) != "value" or not is_plural(linked.words.low(noun)):
        return None
    is_passed_over = any(x.sort == "number" and x.name.lower() in _QUANTITIES for x in _in_query(linked, sql))
    return range(linked.asking, noun + 1) if is_passed_over and sql.startswith("SELECT count(*)") else None


def _a_thing(linked: Linked, sql: str) -> range | None:
    """ "How many dogs" is not the number of their visits, where another column names the same dog again."""
    noun = linked.asking + 2
    is_of_rows = sql.startswith("SELECT count(*)") and "GROUP BY" not in sql and _role(linked, noun + 1) != "table"
    if linked.opening != "how many" or not is_plural(linked.words.low(noun)) or not is_of_rows:
        return None
    for found in (x for x in linked.values if x.fit == "whole" and x.at == range(noun, noun + 1)):
        others = (x for x in found.attribute.sheet.attributes if x.sort == "text" and x.sheet.own_date)
        if _has(sql, found.attribute) and any(_names_again(x, found) for x in others):
            return range(linked.asking, noun + 1)
    return None


def _names_again(names: Attribute, found: Found) -> bool:
    """Each of its values is of one sort, and one of the sort that was asked for has several rows."""
    pairs = [pair for pair in zip(names.values, found.attribute.values, strict=True) if None not in pair]
    own = [name for name, sort in pairs if sort in found.values]
    is_finer = len(set(pairs)) == len(names.distinct) > len(found.attribute.distinct)
    return is_finer and len(set(own)) < len(own)


def _a_wider_noun(linked: Linked, sql: str) -> range | None:
    """ "Vehicles" are not the cars alone, where the vans have the same columns and are called so too."""
    read = {each.sheet for each in _in_query(linked, sql)}
    said = {x: {m.tokens: m for m in own if m.strength >= 0.9} for x, own in linked.tables.items()}
    for sheet, other in product(read, said.keys() - read):
        is_alike = [x.name for x in sheet.attributes] == [x.name for x in other.attributes]
        is_named = set(sheet.namings[0]) <= {token.stem for token in linked.words.tokens}
        if is_alike and not is_named and (shared := said[sheet].keys() & said[other].keys()):
            return range(said[sheet][min(shared)].first, said[sheet][min(shared)].last + 1)
    return None


def _an_unknown_noun(linked: Linked, sql: str) -> range | None:
    """ "Which truck" is not answered by a driver, nor "how many girls" by all the pupils."""
    words = linked.words
    if (at := words.find("|".join(SOME_PEOPLE))) and _role(linked, at.start) in ("word", "alike"):
        return at
    noun, shown = linked.asking + 1, sql.partition(" FROM ")[0].removeprefix("SELECT _name, ").partition(",")[0]
    if linked.opening not in ("which", "what") or _role(linked, noun) not in ("word", "alike"):
        return None
    others = (x for x in _in_query(linked, sql) if x.sort == "text" and x is not x.sheet.title and _has(shown, x))
    is_guessed = any(_is_unsaid(linked, x) for x in others)
    return range(linked.asking, noun + 1) if is_guessed else None


def _an_unknown_measure(linked: Linked, sql: str) -> range | None:
    """ "The most assists" is not answered by the most goals, nor "different rooms" by different faults."""
    if (at := linked.words.find(r"the (?:most|fewest) \w+s")) and _role(linked, at[-1]) in ("word", "alike"):
        ordered = sql.rpartition("ORDER BY")[2] if "ORDER BY" in sql else ""
        return (
            at
            if any(x.sort == "number" and _has(ordered, x) and _is_unsaid(linked, x) for x in _in_query(linked, sql))
            else None
        )
    at = linked.words.find(r"many (?:different|distinct|unique) \w+s")
    named = [x for x, own in linked.columns.items() if at and any(m.last == at[-1] and m.strength >= 1 for m in own)]
    is_a_table = at and any(m.last == at[-1] and m.strength >= 0.9 for own in linked.tables.values() for m in own)
    return at if named and not is_a_table and not any(_has(sql, x) for x in named) else None


def _is_unsaid(linked: Linked, attribute: Attribute) -> bool:
    return all(each.strength < 0.5 for each in linked.columns.get(attribute, ()))


def _a_gap(linked: Linked, sql: str) -> range | None:
    """One figure says nothing of how far two are apart."""
    at = linked.words.find("apart(?! from)|with and without|difference")
    is_free = at and _role(linked, at.start) not in ("column", "value", "part")
    return at if is_free and not re.search(r" - |date_?diff|GROUP BY|_id IN", sql) else None


def _a_figure(linked: Linked, sql: str) -> range | None:
    """ "How much" and "the value of" are not answered by a name, nor a part of an amount by whole rows."""
    at, shown = linked.words.find("^how much|^what (?:is|was|'s) the (?:total )?value of"), sql.partition(" FROM ")[0]
    columns = _in_query(linked, sql)
    is_a_name = all(x.sort != "number" for x in columns if _has(shown, x)) and not re.search(r"\w\(", shown)
    if (
        at
        and is_a_name
        and not any(re.search(r"\d", str(x.distinct)) for x in columns if _has(shown, x) and x.name != NAME)
    ):
        return at
    at = linked.words.find(r"(?:percentage|share|proportion) of")
    return at if at and re.search(r"sum\([^)]*\)+ FILTER ?\(WHERE (?:\"[^\"]*\"|\S+) > 0\)", sql) else None


def _a_part(linked: Linked, sql: str) -> range | None:
    """ "More than 75% of capacity" is no capacity of 75."""
    at = next((x.at for x in linked.amounts if getattr(x.value, "unit", "") == "%"), None)
    is_of_a_column = at and linked.words.low(at.stop) == "of" and "column" in linked.roles[at.stop : at.stop + 3]
    has_shares = any(x.column.unit == "%" and _has(sql, x) for x in _in_query(linked, sql))
    return range(at.start, at.stop + 1) if at and is_of_a_column and not (has_shares or " / " in sql) else None


def _a_name(linked: Linked, sql: str) -> range | None:
    """ "Who" is not answered by an order's number."""
    shown = sql.partition(" FROM ")[0]
    texts = [x for x in _in_query(linked, sql) if x.sort == "text" and _has(shown, x)]
    texts = [x for x in texts if x.name != NAME] or texts
    are_codes = texts and all(re.search(r"\d", value) for each in texts for value in each.distinct)
    return range(linked.asking, linked.asking + 1) if linked.opening == "who" and are_codes else None


def _a_period(linked: Linked, sql: str) -> range | None:
    """The month with the highest sales is not that of the largest order."""
    at = linked.words.find("which (?:month|quarter|year)")
    is_of_one_row = "QUALIFY" in sql and "GROUP BY" not in sql and re.search(r"\b(?:strftime|year|quarter)\(", sql)
    by_number = any(x.sort == "number" and _has(sql.rpartition("ORDER BY")[2], x) for x in _in_query(linked, sql))
    return at if is_of_one_row and by_number and linked.words.find("had|has|saw") else None


def _a_breakdown(linked: Linked, sql: str) -> range | None:
    """ "By block" is no list of the blocks' records, and "per ticket sold" no group for each number of tickets."""
    columns, words = _in_query(linked, sql), linked.words
    if (at := words.find(r"by \w+$")) and _role(linked, at[-1]) == "part" and not re.search("(?:GROUP|ORDER) BY", sql):
        return at if not words.is_proper(at[-1]) and not words.low(at.start - 1).endswith(("ed", "en")) else None
    first = sql.partition(" FROM ")[0].partition(",")[0]
    amounts = (x for x in columns if x.sort == "number" and not x.is_year and not x.column.is_key and _has(first, x))
    is_by_an_amount = "GROUP BY 1" in sql and "(" not in first and any(len(x.distinct) > _MOST_GROUPS for x in amounts)
    return words.find(r"per \w+") if is_by_an_amount else None


def _an_arithmetic(linked: Linked, sql: str) -> range | None:
    """A total is added up, "worth at cost" is multiplied, and "over budget" is compared."""
    words = linked.words
    at = words.find(r"^total|\w+est total")
    if at and _role(linked, at[-1]) == "sum" and not re.search(r"(?i)\b(?:sum|count)\(| \+ |total", sql):
        is_of_one_row = "_id = " in sql or ("QUALIFY" in sql and "_id IN" not in sql and "> _id" not in sql)
        return None if is_of_one_row else at
    if (at := words.find(r"worth at(?: \w+)? (?:price|cost|rate)")) and " * " not in sql:
        return at
    at = words.find(r"(?:over|under) \w+$")
    return at if at and _role(linked, at[-1]) == "column" and not re.search(" [<>]=? ", sql) else None


def _a_doer(linked: Linked, sql: str) -> range | None:
    """ "Who worked on it" is not answered by a column called `Work`."""
    shown = (x for x in _in_query(linked, sql) if _has(sql.partition(" FROM ")[0], x) and x.sort == "text")
    for each in (x for x in shown if linked.opening == "who" and not x.label.endswith(_OF_DOERS)):
        if any(m.fit == "form all" and linked.words.low(m.first).endswith("ed") for m in linked.columns.get(each, ())):
            return range(linked.asking, linked.asking + 1)
    return None


def _a_worth(linked: Linked, sql: str) -> range | None:
    """ "The stock value" is money, where the table has prices."""
    at, columns = linked.words.find("value|worth"), _in_query(linked, sql)
    prices = [x for x in columns if x.column.unit in CURRENCIES]
    is_other = re.search(r"sum\(|count\(\*\) FILTER", sql) and prices and not any(_has(sql, x) for x in prices)
    return at if at and is_other and _role(linked, at.start) == "light" else None


def _a_total(linked: Linked, sql: str) -> range | None:
    """ "Which depot has the most stock" adds up a depot's rows, where it has several."""
    at = linked.words.find(r"most(?: total)?|\w+est total")
    if not at or _role(linked, at.stop) != "column" or "QUALIFY" not in sql or "GROUP BY" in sql:
        return None
    first = sql.partition(" FROM ")[0].partition(",")[0]
    groups = [x for x in _in_query(linked, sql) if x.sort == "text" and len(set(x.values)) * 2 <= len(x.values)]
    is_of_someone = linked.opening == "who" and len(at) > 1 and _role(linked, at[-1]) == "sum"
    return at if any(is_of_someone or _has(first, x) for x in groups) else None


def _a_sum(linked: Linked, sql: str) -> range | None:
    """ "Total fees" is no list of names, and "over 400 in total" no test of one cost among several."""
    if linked.words.low(0) == "total" and sql.startswith("SELECT _name FROM"):
        return range(1)
    numbers = [x for x in _in_query(linked, sql) if x.sort == "number"]
    at = linked.words.find(r"in total$|in (?:any|every) \w+$")
    is_of_an_amount = at and any(x.at.stop == at.start for x in linked.amounts) and _role(linked, at[-1]) in _UNLINKED
    is_of_one = len(numbers) > 1 and sum(_has(sql, x) for x in numbers) == 1 and "GROUP BY" not in sql
    return at if is_of_an_amount and is_of_one else None


def _a_change(linked: Linked, sql: str) -> range | None:
    """A sum or a plain ranking says nothing of growth."""
    changes = (at for at in linked.cues["growth"] if _role(linked, at.start) in ("word", "light"))
    at = next((at for at in changes if linked.words.find("from .+ to", range(at.stop, len(linked.words)))), None)
    return at if at and not re.search(r" [-/] |\blag\(", sql) else None


_CHECKS: tuple[Callable[[Linked, str], range | None], ...] = (
    _a_tally, _a_blank, _a_limit, _a_duration, _a_person, _a_state, _an_event, _a_quantity, _a_thing, _a_wider_noun,
    _an_unknown_noun, _an_unknown_measure, _a_gap, _a_figure, _a_part, _a_worth, _a_total, _a_sum, _a_change,
    _a_name, _a_period, _a_breakdown, _an_arithmetic, _a_doer,
)  # fmt: skip


def unheeded_in(linked: Linked, sql: str) -> list[str]:
    found = (at for check in _CHECKS if (at := check(linked, sql)))
    return [f'The query may not do what "{linked.words.say(at)}" asks, so check how it was understood.' for at in found]
