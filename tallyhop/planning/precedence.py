"""Where the grammar's plan stands, whatever the chances.

The ranker weighs words of content. The grammar also reads the small words that join conditions: "only", "not both",
"to" and "from", "in or before". So a figure over a kind that the question names is the grammar's, if it has no doubt
and has put every word to work.
"""

import re

from tallyhop.core.text import is_plural, label_key, singular, words
from tallyhop.core.units import unit_named
from tallyhop.finding.steps import Compare, Find
from tallyhop.ingest.headers import NAME_WORDS
from tallyhop.planning import plan as p
from tallyhop.planning.contest import Contest, place_of
from tallyhop.planning.grammar.facts import tool_for, want_of
from tallyhop.planning.ranked.candidates import Candidate
from tallyhop.planning.unused import is_the_noun, unused_in
from tallyhop.query.tree import sql_text

_ELSEWHERE = 0.85  # the ranker's chance that no query fits, from which a doubtful one gives way to a search
_OVERRULING = 0.85  # the chance from which a reading of another shape, with no word unused, wins
_FAR_AHEAD, _TIMES_AHEAD, _WORTH_A_TRY = 0.3, 8, 0.15  # so far or so many times ahead, a reading of fields wins
_MOST_LOOSE = 2  # unused words; more are a question about the text
_HOPELESS = 0.03
_LIKELY = 0.4
_AS_LIKELY = 0.7
_SHAPES = {
    "count": ("count",), "sum": ("sum",), "mean": ("avg",), "median": ("median",), "share": ("share", "every", "any"),
    "max": ("top", "max"), "min": ("top", "min"), "group": ("group",), "any": ("any",), "compare": ("show",),
    "list": ("show", "top"), "value": ("show",),
}  # fmt: skip


def has_text(candidate: Candidate) -> bool:
    sheet = candidate.selection.view.sheet
    return sheet.has_prose or any(info.type == "prose" for info in sheet.table.kind.fields.values())


def _op(plan: p.Plan) -> str:
    return last.op if plan.steps and isinstance(last := plan.steps[-1], p.Compute) else ""


def is_of_one_shape(contest: Contest) -> bool:
    return contest.best.head.shape in _SHAPES.get(_op(contest.plan), ())


def has_idle_test(plan: p.Plan) -> bool:
    return any(isinstance(x, p.FieldTest) and x.op == "exists" for x in p.tests_in(plan))


def _is_plain(contest: Contest, has_unused: bool) -> bool:
    """A column that is only tested for having a value, or a value that only the ranker tests, was not understood."""
    plan, linked = contest.plan, contest.ranking.proposal.linked
    tests, kind = p.tests_in(plan), plan.kind_of(len(plan.steps) - 1)
    if has_idle_test(plan) or any(isinstance(x, p.NameHas) for x in tests):
        return False
    if _departs_from_links(contest):
        return False
    is_denied = any(each.sort.startswith("not ") for each in contest.best.selection.filters)
    if is_denied and not re.search(r"\bNOT (?!NULL)|<>|IS NULL|[<>]| = (?:0|false)|(?i:'no)", contest.sql):
        return False
    known = {singular(word) for word in words(contest.sql)}
    known |= {
        w for x in tests for leaf in p.leaves(x) if isinstance(leaf, p.Named) for n in leaf.names for w in words(n)
    }
    own = [x.own for x in contest.best.selection.filters if x.sort == "value"]
    said = [linked.words.low(i) for i in linked.words.content() if any(tokens >> i & 1 for tokens in own)]
    if any(singular(word) not in known and word not in known for word in said):
        return False
    named = [x for sheet, own in linked.tables.items() for x in own if sheet.table.kind.name == kind]
    is_of_named = any(isinstance(leaf, p.Named) for x in tests for leaf in p.leaves(x))
    is_elided = (
        linked.opening == "how many" and not linked.words[min(linked.asking + 2, len(linked.words) - 1)].is_content
    )
    return (
        any(x.strength >= 0.9 for x in named)
        or is_elided
        or ((is_of_named or (has_unused and bool(tests))) and contest.ranking.is_cased)
    )


def _departs_from_links(contest: Contest) -> bool:
    """It leaves out a column that the question names in full, or tests a text that no word of the question is."""
    linked, sql = contest.ranking.proposal.linked, contest.sql.lower()
    compared = [term for each in contest.best.selection.filters if each.sort == "columns" for term in each.terms]
    if any(term.attribute and term.attribute.name.lower() not in sql for term in compared):
        return True
    whole = [(each, x) for each, own in linked.columns.items() for x in own if x.strength >= 0.9 and x.first < x.last]
    if any(all(other.name.lower() not in sql for other, y in whole if y.tokens == x.tokens) for _, x in whole):
        return True
    found = {each.attribute.name.lower() for each in linked.values} | {
        x.name.lower() for x in linked.columns if linked.columns[x]
    }
    texts = [x.key for x in p.tests_in(contest.plan) if isinstance(x, p.FieldTest) and x.op == "is" and x.key[0] != "@"]
    known = {label_key(name) for name in found}
    return any(
        key.rpartition(" > ")[2] not in known and key in map(label_key, (x.name for x in linked.columns))
        for key in texts
    )


def _is_nested(plan: p.Plan) -> bool:
    """It asks about the result of an inner question, which is no shape of the ranker's."""
    refers = any(isinstance(leaf, p.Refers) for test in p.tests_in(plan) for leaf in p.leaves(test))
    return refers or sum(isinstance(step, p.Compute) for step in plan.steps) > 1


def is_a_toss_up(contest: Contest) -> bool:
    """The same words fit another table as well."""
    best, *others = contest.ranking.readings
    rivals = (x for x in others if x.chance > _AS_LIKELY * best.chance)
    return any(x.candidate.selection.view is not best.candidate.selection.view for x in rivals)


def noun_as_a_name(contest: Contest) -> str:
    """The word for what is counted, if the plan only looks for it in names."""
    linked = contest.ranking.proposal.linked
    said = linked.words
    nouns = [
        said.low(i)
        for i in said.content()
        if is_plural(said.low(i)) and said.low(i - 1) in ("many", "which", "different")
    ]
    return next((x.words for x in p.tests_in(contest.plan) if isinstance(x, p.NameHas) and x.words in nouns), "")


def _misses_joined_values(contest: Contest) -> bool:
    """The grammar tests for "Leeds" alone, where some records have "Leeds & York"."""
    tests = (*contest.best.selection.filters, *contest.best.head.parts)
    joined = (x for x in contest.ranking.proposal.linked.values if x.is_joined)
    return any(
        sql_text(x.values[-1]) in test.sql and sql_text(x.values[-1]) not in contest.sql
        for x in joined
        for test in tests
    )


def is_outranked(contest: Contest, chance: float, own_chance: float, has_unused: bool) -> bool:
    """Fields alone give a reading that is far likelier than the grammar's, and drops no likely condition."""
    best, proposal = contest.best, contest.ranking.proposal
    is_an_amount = proposal.linked.opening == "how many" and unit_named(
        proposal.linked.words.low(proposal.linked.asking + 2)
    )
    if best.reads_prose or contest.is_agreed or (is_an_amount and best.head.shape.startswith("count")):
        return False
    loose = [i for i in proposal.unused(best) if proposal.linked.words[i].is_content] if has_unused else []
    tested = set(words(" ".join(re.findall(r"(?:=|IN|list_contains\(.*?,|mentions\(.*?,) ?\(?'([^']*)'", contest.sql))))
    if (
        contest.route != "read"
        and any(proposal.linked.words.low(i) in tested for i in loose)
        and contest.result
        and contest.result.size
    ):
        return False
    if contest.route == "fields" and _misses_joined_values(contest):
        return True
    if chance < min(own_chance + _FAR_AHEAD, max(_TIMES_AHEAD * own_chance, _WORTH_A_TRY)):
        return False
    if contest.route in ("fields", "search") and chance < own_chance + _FAR_AHEAD:
        return False
    if contest.route == "fields":
        return bool(contest.plan.doubts)
    is_apart = any(place_of(best, proposal.linked, i) in ("alone", "a verb") for i in loose)
    return (
        _uses_a_field(best)
        and len(loose) <= _MOST_LOOSE
        and (not is_apart or chance >= _AS_LIKELY or own_chance < _HOPELESS)
    )


def stands(contest: Contest, chance: float, has_unused: bool) -> bool:
    """`chance` and `has_unused` are of the ranker's best reading."""
    linked, own = contest.ranking.proposal.linked, set(words(contest.sql.partition(" FROM ")[2]))
    left = (i for i in contest.ranking.proposal.unused(contest.best) if linked.roles[i] != "table")
    has_unused = has_unused or any(linked.words.low(i) in own for i in left)
    if contest.route != "fields" or contest.plan.doubts or not _is_plain(contest, has_unused):
        return False
    op, best = _op(contest.plan), contest.best
    is_counted = bool(linked.cues["count"]) and any(x.function == "count" for x in best.head.figures)
    if is_counted and op in ("list", "value", "compare", "sum") and not contest.is_agreed:
        return False
    is_of_groups = any(isinstance(step, p.Compute) and step.op == "group" for step in contest.plan.steps)
    if op == "list" and is_of_groups and not contest.is_agreed and chance >= _LIKELY:
        return False
    if contest.is_agreed or has_unused:
        return op in _SHAPES and not (contest.is_agreed and is_a_toss_up(contest))
    if op in ("list", "value") and _is_nested(contest.plan) and (op == "value" or chance < _OVERRULING):
        return True
    if op in ("list", "value"):
        return op == "list" and all(term.is_title for term in best.head.shown) and bool(p.tests_in(contest.plan))
    return op in _SHAPES and (chance < _OVERRULING or (is_of_one_shape(contest) and op not in ("max", "min")))


def _shows_another_thing(contest: Contest) -> bool:
    """The grammar is the better judge of conditions, but not of what is asked for."""
    head, op, shown = contest.best.head, _op(contest.plan), contest.sql.partition(" FROM ")[0].lower()
    if op == "list" and " GROUP BY " in contest.sql:
        return True
    if op in ("count", "any", "share") and head.shape != "group":
        return head.shape == "count" and any(x.attribute and x.attribute.name.lower() not in shown for x in head.terms)
    lacking = [x for x in head.shown if x.attribute and x.attribute.name.lower() not in shown]
    return any(not (x.is_title and "_name" in shown) for x in lacking)


def is_disputed(contest: Contest, chance: float, own_chance: float) -> bool:
    """A likelier rival that shows something else leaves a doubt, as does a likely one against a borrowed value."""
    if contest.ranking.proposal.linked.words.find("else") and " <> " not in contest.sql:
        return True
    if contest.is_agreed and any(not x.tokens & contest.best.tokens for x in contest.dropped()):
        return True
    if not contest.is_agreed and chance > own_chance and _shows_another_thing(contest):
        return True
    leaves = (leaf for test in p.tests_in(contest.plan) for leaf in p.leaves(test))
    is_borrowed = any(isinstance(leaf, p.FieldTest) and " > " in leaf.key for leaf in leaves)
    return is_borrowed and _op(contest.plan) in ("list", "value") and not contest.is_agreed and chance >= _LIKELY


def absence_stands(contest: Contest, has_unused: bool) -> bool:
    """The record that is named has no such value, or no record has the name. A neighbour's value is no answer."""
    plan, best, linked = contest.plan, contest.best, contest.ranking.proposal.linked
    if contest.route != "none" or plan.doubts:
        return False
    if plan.refusal:
        unknown = [i for i in contest.ranking.proposal.unused(best) if linked.roles[i] in ("word", "alike")]
        return plan.refusal[0] == "not_found" and any(linked.words.is_proper(i) for i in unknown)
    is_named = any(isinstance(leaf, p.Named | p.Refers) for x in p.tests_in(plan) for leaf in p.leaves(x))
    by_title = any(term.is_title for term in best.selection.terms)
    return is_named and contest.ranking.is_cased and (has_unused or not by_title or best.result in ((), ((None,),)))


def left_to_the_text(contest: Contest, chance: float, is_sure: bool, has_unused: bool) -> p.Plan | None:
    """Words that no field accounts for may be about the prose, and the ranker's fit has seen little prose."""
    plan, linked = contest.plan, contest.ranking.proposal.linked
    is_of_groups = any(isinstance(step, p.Compute) and step.op == "group" for step in plan.steps)
    if (
        contest.ranking.elsewhere >= _ELSEWHERE
        and plan.doubts
        and contest.route in ("fields", "none")
        and not is_of_groups
    ):
        text = linked.words.text
        return p.Plan([Find(text, tool_for(text), want_of(text), widen=True)])
    noun = next((i for i in linked.words.content() if i > linked.asking), 0)
    is_of_a_set = is_plural(linked.words.low(noun)) and is_the_noun(linked.words, noun, linked.asking)
    is_of_a_set &= linked.opening in ("which", "what", "how many", "tell") and noun <= linked.asking + 3
    if contest.route == "search" and (contest.best.reads_prose or chance < _LIKELY) and not is_of_a_set:
        return plan
    is_weighed = any(isinstance(step, Compare) for step in plan.steps)
    if contest.route == "search" and (is_weighed or not is_of_a_set) and not _uses_a_field(contest.best):
        return plan
    if contest.route == "read" and contest.best.reads_prose and not plan.doubts and _is_plain_reading(contest):
        return plan
    if contest.route == "read" and _is_of_a_date(contest):
        return None
    return plan if contest.route != "fields" and not plan.refusal and has_unused and not is_sure else None


def _uses_a_field(candidate: Candidate) -> bool:
    """Names, texts and the order of rows do not say who was born first."""
    terms = (term for term in (*candidate.head.terms, *candidate.selection.terms) if not term.is_title)
    infos = (term.attribute.column.info for term in terms if term.attribute and term.how != "row")
    return any(info is None or (info.type != "prose" and info.key not in NAME_WORDS) for info in infos)


def _is_of_a_date(contest: Contest) -> bool:
    """In "added in March" the verb only says what the date is of."""
    best, proposal = contest.best, contest.ranking.proposal
    left = [proposal.linked.words.low(i) for i in proposal.unused(best) if proposal.linked.words[i].is_content]
    is_dated = any(x.attribute and x.attribute.sort == "date" for x in (*best.head.terms, *best.selection.terms))
    return is_dated and not best.reads_prose and len(left) == 1 and left[0].endswith("ed")


def _is_plain_reading(contest: Contest) -> bool:
    """The grammar words a claim better, and reads quantities, unless it has left a field's words in the claim."""
    topics = " ".join(re.findall(r"\b(?:holds|read)\(\w+, '([^']*)'", contest.sql))
    linked, said = contest.ranking.proposal.linked, set(words(topics))
    tested = [x for x in contest.best.selection.filters if x.sort in ("value", "compare", "=", "range")]
    return not any(x.own >> i & 1 and linked.words.low(i) in said for x in tested for i in linked.words.content())


def uses_more(contest: Contest) -> bool:
    """The grammar has no doubt, and has a test or a shape for words that the ranker's best reading drops."""
    plan, best = contest.plan, contest.best
    if plan.doubts or has_idle_test(plan) or not unused_in(contest.ranking, best):
        return False
    return _op(plan) not in _SHAPES or (
        is_of_one_shape(contest) and len(p.tests_in(plan)) > len(best.selection.filters)
    )
