"""Propose conditions that compare a column with another, with its mean, or with one row."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from statistics import fmean

from tallyhop.core.filters import COMPARE
from tallyhop.planning.ranked.condition import NEAR, Filter, Maker, passing
from tallyhop.planning.ranked.cues import bits, union, ways_of
from tallyhop.planning.ranked.terms import Term
from tallyhop.planning.ranked.ties import Mention


def between_columns(maker: Maker) -> Iterator[Filter]:
    cues = [at.start for at in (*maker.linked.cues["more"], *maker.linked.cues["next"])]
    ordered = sorted(
        ((t, m) for t, m in maker.named if t.is_ordered and m.strength >= 0.5 and t.type != "id"),
        key=lambda pair: pair[1].first,
    )
    for (first, a), (second, b) in combinations(ordered, 2):
        cue = next((i for i in cues if a.first - 3 <= i < b.first), None)
        if cue is None or first is second or first.sort != second.sort or a.tokens & b.tokens:
            continue
        pairs = list(zip(first.values, second.values, strict=True))
        for op in _ops(maker.words.low(cue), first):
            rows = bits([n for n, pair in enumerate(pairs) if None not in pair and COMPARE[op](*pair)])
            features = (
                f"columns {op} {maker.words.low(cue)}",
                f"columns {first.sort} {a.fit} {b.fit}",
                f"columns gap {min(b.first - a.last, 6)}",
            )
            yield Filter(
                "columns",
                f"{first.sql} {op} {second.sql}",
                (first, second),
                rows,
                b.tokens,
                a.tokens | b.tokens | 1 << cue,
                features,
                0.4,
            )


def relative(maker: Maker, anchors: Sequence[Filter]) -> Iterator[Filter]:
    """Against the mean, or against the row that some words pick out."""
    linked, view = maker.linked, maker.view
    cues = [at.start for at in (*linked.cues["more"], *linked.cues["next"])]
    named = [(term, each) for term, each in maker.named if each.strength >= 0.4 and term.sort != "list"]
    for at in linked.cues["avg"]:
        for cue, (term, mention) in (
            (i, pair) for i in cues if 0 < at.start - i < 7 for pair in named if pair[0].sort == "number"
        ):
            mean = fmean([value for value in term.values if value is not None] or [0])
            for op in _ops(maker.words.low(cue), term):
                sql = f"{term.sql} {op} (SELECT avg({term.sql}) FROM {view.source([term])})"
                features = (f"mean {op} {maker.words.low(cue)}", f"mean {mention.fit} {term.type}")
                tokens = bits(at) | 1 << cue | union([each.tokens for other, each in named if other is term])
                yield Filter(
                    "mean",
                    sql,
                    (term,),
                    passing(term, partial(COMPARE["<" if op == ">" else ">"], mean)),
                    bits(at),
                    tokens,
                    features,
                )
    for anchor in (each for each in anchors if each.doubt < 1 and 0 < each.rows.bit_count() <= 4):
        by_place = [(view.row, None)] * (len(linked.tables) == 1)
        timed = [(term, None) for term in view.terms if term.type in ("date", "year") and not term.joins][:1]
        for cue in sorted(i for i in cues if 0 < anchor.first - i <= NEAR + 2)[-1:]:
            for term, said in (*(x for x in named if x[0].is_ordered), *by_place, *timed):
                for op in _ops(maker.words.low(cue), term) if term is not anchor.terms[0] else "":
                    yield from _against(maker, anchor, term, said, op, range(cue, cue + 1))
        for at in linked.cues["same"][:1]:
            for term, mention in (pair for pair in named if pair[0] is not anchor.terms[0]):
                yield from _against(maker, anchor, term, mention, "=", at)


def _against(
    maker: Maker, anchor: Filter, term: Term, mention: Mention | None, op: str, cue: range
) -> Iterator[Filter]:
    own = [value for n, value in enumerate(term.values) if anchor.rows >> n & 1 and value is not None]
    if not own:
        return
    function, limit = ("max", max(own)) if op == ">" else ("min", min(own))
    source = maker.view.source([term, *anchor.terms])
    sql = f"{term.sql} {op} (SELECT {function}({term.sql}) FROM {source} WHERE {anchor.sql})"
    sort, word = (
        "same" if op == "=" else "beyond row" if term.how == "row" else "beyond",
        maker.words.low(cue.start),
    )
    features = (
        *anchor.features[7:],
        f"{sort} {op} {word}",
        f"{sort} {op} {word} {term.type}",
        f"{sort} {mention and mention.fit}",
        f"{sort} anchor {anchor.terms[0].type} {min(len(own), 2)}",
        f"{sort} gap {min(abs(anchor.first - cue.start), 6)}",
    )
    tokens = anchor.tokens | (maker.linked.cue("same") if op == "=" else bits(cue)) | (mention.tokens if mention else 0)
    rows = passing(term, lambda value: COMPARE[op](value, limit)) & ~anchor.rows
    sql += f" AND ({anchor.sql}) IS NOT TRUE" if op == "=" else ""
    yield Filter(f"{sort} {op}", sql, (term, *anchor.terms), rows, anchor.own, tokens, features, anchor.doubt + 0.2)


def _ops(word: str, term: Term) -> list[str]:
    return [">" if is_high else "<" for is_high in ways_of(word, term)]
