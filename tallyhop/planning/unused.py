"""The words of a question that a candidate leaves without a part."""

from tallyhop.core.question import Words
from tallyhop.core.text import clip, singular
from tallyhop.planning.ranked.candidates import Candidate
from tallyhop.planning.ranked.condition import Filter
from tallyhop.planning.ranked.scoring import Ranking, Weights, fitted
from tallyhop.planning.ranked.ties import Found
from tallyhop.query.tree import sql_text

_IDLE = 0.25  # the weight from which the fit found that right queries leave a word unused
_GENERIC = ("record", "table", "data", "sheet", "row", "export", "file", "list")


def _small_words(ranking: Ranking, candidate: Candidate) -> list[int]:
    """Those that change a condition in a way that no candidate has."""
    linked, shape = ranking.proposal.linked, candidate.head.shape
    words, roles = linked.words, [*linked.roles, "end"]
    found = []
    for i in range(len(words)):
        word, is_before_value = words.low(i), roles[i + 1] in ("value", "amount")
        is_listed = any(term.sort == "list" for term in candidate.selection.terms)
        if (
            (word in ("only", "solely") and is_before_value and is_listed)
            or (word in ("about", "around", "roughly", "approximately") and roles[i + 1] == "amount")
            or (word in ("all", "every") and linked.opening == "is" and shape != "every")
            or (word in ("else", "same") and not any(x.sort.startswith("same") for x in candidate.selection.filters))
            or (word == "both" and bool(linked.cue("not") & (1 << i) - 1))
        ):
            found.append(i)
    return found


def unused_in(ranking: Ranking, candidate: Candidate, weights: Weights | None = None) -> list[str]:
    """No chance, however high, excuses a word of content that the query does not use."""
    linked, weights = ranking.proposal.linked, weights or fitted()["ranker"]
    words, sheet = linked.words, candidate.selection.view.sheet
    left = [i for i in ranking.proposal.unused(candidate) if words[i].is_content or linked.roles[i] in ("not", "top")]
    left = [
        i
        for i in left
        if linked.roles[i] in ("not", "value", "amount") or weights.get(f"unused word {words.low(i)}", 0) < _IDLE
    ]
    is_unnamed = singular(sheet.table.kind.name.split()[0]) in _GENERIC
    left = [
        i
        for i in left
        if not (
            linked.roles[i] in ("word", "alike")
            and is_the_noun(words, i, linked.asking)
            and (is_unnamed or candidate.head.shown)
            and linked.opening not in ("who", "whom", "whose", "when", "where", "why")
        )
    ]
    left = sorted({*left, *_small_words(ranking, candidate)})
    doubts = [f'"{words.say(left)}" was not used.'] if left else []
    tests = (*candidate.selection.filters, *candidate.head.parts)
    formulas = [term.sql.replace("t.", "") for term in candidate.head.terms if term.how == "times"]
    guesses = [x for x in linked.values if x.fit == "alike" and any(_is_made_of(each, x) for each in tests)]
    doubts += [f'"{words.say(x.at)}" was taken for {x.attribute.name} = {x.values[0]}.' for x in guesses]
    spans = [x for x in (*candidate.head.terms, *candidate.selection.terms) if x.how == "days"]
    doubts += [
        f"The time was taken to be that between {x.attribute.name} and {x.other.label}."
        for x in spans[:1]
        if x.attribute and x.other and sum(each.sort == "date" for each in sheet.attributes) > 2
        if not all(linked.columns.get(each.attribute) for each in (x, x.other) if each.attribute)
    ]
    return [
        *(
            f"No column has that measure, so it was taken as {each}. Define it in a schema, with `sql`."
            for each in formulas
        ),
        *doubts,
    ]


def _is_made_of(test: Filter, found: Found) -> bool:
    return bool(test.own >> found.at.start & 1) and any(term.attribute is found.attribute for term in test.terms)


def is_the_noun(words: Words, i: int, asking: int) -> bool:
    """The first word of content after "which" or "how many" is what the asker calls the rows."""
    return i > asking and not any(words[n].is_content and words.low(n) != "many" for n in range(asking, i))


def is_another_measure(ranking: Ranking, candidate: Candidate) -> bool:
    """ "Complaint rate" shares only its last word with `interest rate`."""
    linked, unused = ranking.proposal.linked, ranking.proposal.unused(candidate)
    numbers = [x.attribute for x in candidate.head.terms if x.attribute and x.type == "number"]
    best = [own[0] for each in numbers if (own := linked.columns.get(each))]
    return any(x.fit == "exact head" and x.first - 1 in unused and linked.roles[x.first - 1] == "word" for x in best)


def wider_values(ranking: Ranking, sql: str) -> list[str]:
    """A test for "Ann Roe" passes over "Ann Roe and Bo Li", which the asker may well mean too."""
    found = []
    for each in ranking.proposal.linked.values:
        left = [value for value in each.values if sql_text(value) not in sql]
        is_named = len(each.at) > 1 and each.attribute.values != each.attribute.sheet.title.values
        if each.fit == "wider" and is_named and 0 < len(left) < len(each.values) and each.attribute.name in sql:
            found.append(f'{each.attribute.name} is also "{clip(left[0], 60)}" in some records, which were left out.')
    return found[:1]
