"""The words that may ask for an operation. They only open a reading; the fitted weights decide among them."""

import operator
import re
from collections.abc import Iterable
from functools import reduce

from tallyhop.core import english as en
from tallyhop.core.question import Words
from tallyhop.core.units import DATE
from tallyhop.planning.ranked.terms import Term

_NO_SUPERLATIVE = "inter|w|t|gu|requ|for|cont|r|n|harv|prot|inv|sugg|arr|ch|qu|pri|f|conqu|dig|manif|southw|northw|midw"
_PATTERNS = {
    "count": rf"{en.COUNT}|numbers?(?: of)?|amount of|how often|times|frequency|headcount|counts",
    "sum": rf"{en.AGGREGATES['sum']}|how much|how many|overall|sums|all together|together|volume",
    "avg": rf"{en.AGGREGATES['mean']}|averages|typical(?:ly)?",
    "median": "median",
    "top": rf"(?<!at )(?:most|least)(?: (?:{en.FREQUENT.partition(' ')[2]}|recent(?:ly)?))?|"
    rf"(?!(?:{_NO_SUPERLATIVE})est\b)[a-z]+est|top|bottom|first|last|max\w*|min|minim\w+|worst|best|final|peak|leading|winner",
    "more": rf"{'|'.join(sorted(en.COMPARATIVES))}|[a-z]+er(?= than)",
    "group": rf"{en.GROUP}|{en.GROUP_BY}|every|across|down|monthly|quarterly|yearly|annually|"
    r"respective\w*|corresponding|different",
    "order": r"(?:order|sort|rank)(?:ed|ing)?(?: by)?|(?:a|de)scending(?:ly)?|alphabetic\w*|lexicograph\w*|reversed?",
    "distinct": rf"{en.DISTINCT}|individual|kinds? of|types? of",
    "difference": r"differen(?:ce|tial)s?|gap|margin|apart|between|how long|than|compared?",
    "lasting": r"how long|days|time|delay|turnaround|longest|quickest|fastest|slowest",
    "growth": r"gr[oe]w\w*|increase\w*|decrease\w*|change\w*|r[io]se|f[ae]ll|drop\w*",
    "share": r"percent\w*|per cent|share|proportion|fraction",
    "next": r"after|before|next|previous\w*|above|below|follow\w+|preced\w+|prior|behind|ahead|succe\w+|under|since",
    "same": r"same(?: as)?|as many|as much|equal|tied?|also|other|besides|along with",
    "not": rf"{'|'.join(sorted(en.NEGATORS))}|{en.NEGATING}|cannot|exclud\w+|none|blank|empty|missing|"
    r"nobody|unknown|unpaid|un\w+ed|yet to",
    "or": "or|either|vs|versus",
    "and": "and|both|,|as well as|along with|but",
    "compare": f"{en.COMPARE}|against",
    "mention": rf"{en.MENTION}|comes? up|appears?|words?|phrase|say|says",
    "single": r"single|sole|solo|alone|only one|just one|once|multiple|several|twice",
    "all": en.UNIVERSAL,
}
_COMPILED = {name: re.compile(rf"(?<![^ ])(?:{pattern})(?![^ ])") for name, pattern in _PATTERNS.items()}
_BEFORE = [(re.compile(rf"(?<![^ ])(?:{pattern})(?: [^ \d]+){{0,3}} $"), op) for pattern, op in en.BEFORE.items()]
_THAN = re.compile(  # in "a customer spent more than", the customer is no comparative
    r"(?<![^ ])(?:\w+er|more|less|worse)(?: (?!more |less |fewer )[^ \d]+){0,4} than(?: [^ \d]+){0,3} $"
)
_AFTER = re.compile(
    r"(?:\w+ ){0,2}?((?:or|and) (\w+er|more|less|above|below|over|under|up|after|before)|onwards?|plus)\b"
)
_LOWER = re.compile(r"less|few|low|small|earl|short|light|cheap|below|under|before")


def bits(indexes: range | list[int]) -> int:
    """A set of tokens, as one number."""
    return sum(1 << index for index in indexes)


def union(sets: Iterable[int]) -> int:
    return reduce(operator.or_, sets, 0)


def cues_in(words: Words) -> dict[str, list[range]]:
    line = " ".join(token.low for token in words.tokens)
    found: dict[str, list[range]] = {}
    for name, pattern in _COMPILED.items():
        starts = ((line.count(" ", 0, match.start()), match[0].count(" ") + 1) for match in pattern.finditer(line))
        found[name] = [range(first, first + length) for first, length in starts]
    return found


def comparisons_at(words: Words, at: range) -> list[tuple[str, str, int]]:
    """How the words around an amount may compare with it: each operator with its cue, and the cue's tokens."""
    before = "".join(f"{words.low(i)} " for i in range(at.start))
    after = " ".join(words.low(i) for i in range(at.stop, len(words)))
    found = []
    if match := _AFTER.match(after):
        first = at.stop + after.count(" ", 0, match.start(1))
        op = "<=" if _LOWER.search(match[1]) else ">="
        is_plain = match[1].split()[-1] in ("onward", "onwards", "plus", "after", "before", "more", "less")
        ops = {op} if is_plain else {op, _turned(op)}  # "third or higher" is a lower number
        found += [(each, match[1], bits(range(first, first + match[1].count(" ") + 1))) for each in ops]
    for pattern, op in [*_BEFORE, (_THAN, "")]:
        if match := pattern.search(before):
            said = match[0].split()
            first, cue = at.start - len(said), " ".join(said[: 1 + (said[0] in ("at", "no", "not", "up"))])
            used = [i for i in range(first, at.start) if i < first + len(cue.split()) or not words[i].is_content]
            found += [(each, f"{cue} {min(len(said), 4)}", bits(used)) for each in ([op] if op else [">", "<"])]
    return sorted(found)


def ways_of(word: str, term: Term | None) -> tuple[bool, ...]:
    """Whether a word means the high end of a column, the low end, or either. Place 1 is the highest of all."""
    scale, label = en.SCALES.get(word), term.attribute.label if term and term.attribute else ""
    is_timed = term is not None and term.type in ("date", "year")
    if word in en.AGE_WORDS and scale:
        return (scale.high == is_timed,)
    if (
        en.PLACE.search(label)
        or (term and term.how == "row")
        or word in en.EITHER_WAY
        or (scale and DATE in scale.dimensions and not is_timed)
    ):
        return True, False
    if scale:
        return (scale.high,)
    return (
        (True,)
        if word in ("above", "over", "after", "peak", "since")
        else (False,)
        if word in ("below", "under", "before")
        else (True, False)
    )


def _turned(op: str) -> str:
    return op.translate(str.maketrans("<>", "><"))
