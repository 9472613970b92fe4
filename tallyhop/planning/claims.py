"""What a question says of long texts is one claim, in the asker's own words.

"How many contracts can be terminated without cause?"    holds(t, 'can be terminated without cause')

Cut at "without", "that" or "or", each part would be borne out by some clause of nearly every text.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from tallyhop.catalog.tables import Tables
from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.dates import Period, period_of
from tallyhop.core.question import Words
from tallyhop.planning import plan as p
from tallyhop.planning.grammar.ground import Amount, Grounded
from tallyhop.planning.ranked.cues import comparisons_at
from tallyhop.planning.ranked.links import is_year
from tallyhop.query.tree import sql_name, sql_text
from tallyhop.reading.clauses import LONG_TEXT
from tallyhop.search.corpus import Corpus

_OPENING = r"^(?:how many|which|list|count)(?: all)?(?: of)?(?: the| our)?"
_DENIES = r"(?:(?:do|does|did|are|is|were|was|have|has) (?:not|no)|lacks?|never|without)"


async def with_a_whole_claim(corpus: Corpus, grounded: Grounded, plan: p.Plan) -> p.Plan | None:
    """`plan` is the grammar's. None if fields have a part in it, or the question is not of this form."""
    words, opening = grounded.words, grounded.words.find(_OPENING)
    index = dict(grounded.kinds).get(opening.stop) if opening else None
    if not opening or not index or index.kind.has_rows or grounded.names or not _is_only_of_the_text(words, plan):
        return None
    said = range(opening.stop + 1 + (words.low(opening.stop + 1) in ("that", "which")), len(words))
    if not words.content(said) or words.find(f"and|but|each|per|{en.MENTION}", said):
        return None
    if grounded.amounts:
        test = _of_a_date(words, said, grounded.amounts)
    else:
        is_denied = words.find(f"^{_DENIES}", said) and sum(1 for test in p.tests_in(plan) for _ in p.leaves(test)) == 1
        lengths = [source.length for source in await corpus.view.sources()]
        is_long = len(lengths) < 2 * index.kind.count <= 2 * len(lengths) and median(lengths) > LONG_TEXT
        test = f"holds(t, {sql_text(words.say(said))})" if is_long and not is_denied else ""
    if not test:
        return None
    shown = f"count(*) AS {sql_name(index.kind.plural)}" if words.low(0) in ("how", "count") else "_name"
    table = sql_name(corpus.derive(Tables).of_kind(index.kind.name).name)
    return replace(plan, steps=[p.Sql(f"SELECT {shown} FROM {table} t WHERE {test}", index.kind.name)], doubts=[])


def _is_only_of_the_text(words: Words, plan: p.Plan) -> bool:
    """A clause may have any heading, and "a minimum order" ranks nothing."""
    tests = [leaf for test in p.tests_in(plan) for leaf in p.leaves(test)]
    if words.find("an? (?:minimum|maximum)"):
        return not any(isinstance(leaf, p.FieldTest) for leaf in tests) and all(
            step.attribute.ask for step in plan.steps if isinstance(step, p.Extract)
        )
    is_of_a_clause = bool(words.find("clauses?"))
    is_plain = all(
        isinstance(step, p.Select) or (isinstance(step, p.Compute) and step.op in ("count", "list"))
        for step in plan.steps
    )
    return (
        is_plain
        and bool(tests)
        and all(
            (isinstance(leaf, p.Reads) and not leaf.bounds)
            or (isinstance(leaf, p.FieldTest) and leaf.key == f.SECTION and is_of_a_clause)
            for leaf in tests
        )
    )


def _of_a_date(words: Words, said: range, amounts: Sequence[Amount]) -> str:
    """ "Were signed before 2010": the date is read, and code compares it."""
    amount, *others = amounts
    cued = comparisons_at(words, amount.at)
    rest = [i for i in words.content(said) if i not in amount.at and not any(used >> i & 1 for *_, used in cued)]
    if others or len(rest) != 1 or not words.low(rest[0]).endswith("ed") or words.find(_DENIES, said):
        return ""
    if isinstance(amount.value, Period):
        first, last = amount.value.first, amount.value.last
    elif is_year(amount.value):
        first, last = period_of(int(amount.value.amount))
    else:
        return ""
    verb = words.low(rest[0])
    read = f"read(t, {sql_text('date' if verb == 'dated' else f'{verb} date')}, 'date')"
    ops = [
        op
        for op, cue, _ in cued
        if op != "=" and not (op[0] == "<" and "later" in cue) and not (op[0] == ">" and "earlier" in cue)
    ]
    if not ops:
        return f"{read} BETWEEN DATE '{first}' AND DATE '{last}'"
    return f"{read} {ops[0]} DATE '{last if ops[0] in ('>', '<=') else first}'"
