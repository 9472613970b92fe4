"""Propose what a question may want of the rows: a count, columns, a ranking, groups, a share or a difference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

from tallyhop.core import english as en
from tallyhop.core.quantities import Quantity
from tallyhop.core.text import is_plural
from tallyhop.planning.ranked.cues import bits, comparisons_at, union, ways_of
from tallyhop.planning.ranked.filters import Filters
from tallyhop.planning.ranked.links import Linked, Mention, is_year
from tallyhop.planning.ranked.query import Figure, Head
from tallyhop.planning.ranked.terms import PERIODS, Term, View

_MOST_NAMED, _MOST_COMBINED, _MOST_SHOWN = 14, 8, 4
_MOST_TOP = 50
_LOW = ("min", "minimum", "minimal", "least", "fewest", "lowest", "smallest", "earliest", "shortest", "cheapest")


@dataclass(frozen=True, slots=True, eq=False)
class Choice:
    """A term for some place in the query, with the words that point to it, if any."""

    term: Term
    mention: Mention | None = None
    why: str = ""

    @property
    def tokens(self) -> int:
        return self.mention.tokens if self.mention else 0

    @property
    def doubt(self) -> float:
        return (0.5 * (1 - self.mention.strength) if self.mention else 0.5) + 0.05 * len(self.term.joins)


class Heads:
    def __init__(self, linked: Linked, view: View, filters: Filters) -> None:
        self._linked, self._view, self._filters, self._words = linked, view, filters, linked.words
        named = [Choice(term, mention) for term, mention in filters.named]
        self._named = sorted([*named, *self._worked_out(named)], key=lambda each: each.doubt)[:_MOST_NAMED]
        titles = [term for term in view.terms if term.is_title]
        self._titles = [Choice(term, each, "table ") for term in titles for each in linked.tables[term.join.sheet][:1]]
        own = [term for term in view.terms if not term.joins]
        self._numbers = [each for each in self._named if each.term.sort == "number" and each.term.type != "id"]
        spare = [
            Choice(term) for term in own if term.type == "number" and all(x.term is not term for x in self._numbers)
        ]
        self._amounts = [*self._numbers, *(spare[:3] if len(spare) < 4 or not self._numbers else [])]
        self._timed = [Choice(term) for term in own if term.type in ("date", "year")][:2]
        unnamed = [Choice(term) for term in own if term.is_title]
        unnamed += self._timed if linked.opening == "when" else []
        unnamed += [Choice(term) for term in own if term.type in ("text", "list")][
            : 3 if linked.opening in ("who", "where", "which", "what") else 0
        ]
        unnamed += spare[:3] if linked.opening.startswith("how") else []
        self._targets = [
            *self._named,
            *self._titles,
            *(each for each in unnamed if not any(each.term is x.term and x.doubt < 0.2 for x in self._named)),
        ]

    def _worked_out(self, named: Sequence[Choice]) -> Iterator[Choice]:
        view, said = self._view, [token.stem.removesuffix("li") for token in self._words.tokens]
        for how in (how for how in PERIODS if how in said):
            at = said.index(how)
            for term in [term for term in view.terms if term.sort == "date"][:3]:
                more = self._filters.mention_near(term, range(at, at + 1))
                yield Choice(
                    view.derived(how, term),
                    Mention(
                        1 << at | (more.tokens if more else 0), at, at, f"period {bool(more)}", 0.8 + 0.1 * bool(more)
                    ),
                )
        firm = [
            each
            for each in named
            if each.mention and each.mention.strength >= 0.5 and each.term.is_ordered and each.term.type != "id"
        ]
        for first, second in combinations(firm[:4], 2):
            if (
                first.mention
                and second.mention
                and first.term.sort == second.term.sort
                and not first.tokens & second.tokens
                and first.term is not second.term
                and self._linked.cues["difference"] + [range(0)] * ("day" in said)
            ):
                days = [n for n, word in enumerate(said) if word == "day" and first.term.sort == "date"]
                tokens = first.tokens | second.tokens | self._linked.cue("difference") | bits(days)
                term = view.derived("days" if first.term.sort == "date" else "minus", first.term, second.term)
                yield Choice(term, replace(first.mention, tokens=tokens, fit="pair", strength=0.7))
        worth = next((n for n, word in enumerate(said) if word in en.WORTH), None)
        prices, counts = (
            [
                term
                for term in view.terms
                if term.type == "number" and term.attribute and not own.isdisjoint(term.attribute.namings[0])
            ]
            for own in (en.PRICES, en.QUANTITIES)
        )
        for price, count in [(a, b) for a in prices[:1] for b in counts[:2] if a is not b] if worth is not None else ():
            yield Choice(view.derived("times", price, count), Mention(0, worth or 0, worth or 0, "worth", 0.7))

    def _judged(self, role: str, choice: Choice) -> list[str]:
        """What a term in some role is judged by."""
        term, mention, words, opening = choice.term, choice.mention, self._words, self._linked.opening
        label = term.attribute.label if term.attribute else ""
        place = min(term.join.sheet.attributes.index(term.attribute), 4) if term.attribute else 0
        found = [
            f"{role} {term.type}",
            f"{role} {term.type} {opening}",
            f"{role} {opening} is {label}",
            f"{role} joins {len(term.joins)}",
        ]
        if not mention:
            return [*found, f"{role} unnamed {term.type} {opening}", f"{role} unnamed place {place}"]
        earlier = sum(
            each in ("column", "table", "word", "alike")
            for each in self._linked.roles[self._linked.asking : mention.first]
        )
        is_best = bool(choice.why) or self._linked.best_at(mention)
        is_owned = any(abs(each.first - mention.first) < 6 for each in self._linked.tables[term.join.sheet])
        return [
            *found, f"{role} {choice.why}{mention.fit}", f"{role} best {is_best}", f"{role} after {words.low(mention.first - 1)}",
            f"{role} after {words.low(mention.first - 2)} {words.low(mention.first - 1)}", f"{role} before {words.low(mention.last + 1)}",
            f"{role} {choice.why}earlier {min(earlier, 3)}", f"{role} earlier {min(earlier, 2)} {opening}", f"{role} owned {is_owned} {bool(term.joins)}",
            f"{role} before role {self._linked.roles[mention.last + 1] if mention.last + 1 < len(words) else 'end'}",
        ]  # fmt: skip

    def _showing(self, role: str, choices: Sequence[Choice], head: Head) -> Head:
        features = [feature for n, each in enumerate(choices) for feature in self._judged("more" if n else role, each)]
        places = [each.mention for each in choices if each.mention]
        for first, second in pairwise(places):
            features.append(f"listed overlap {bool(first.tokens & second.tokens)}")
            between = [self._words.low(i) for i in range(first.last + 1, second.first)]
            features.append(f"listed {'and' in between or ',' in between} {min(len(between), 5)}")
        features.append(f"{role} {len(choices)} {head.shape}")
        if len(choices) == 1 and places:
            features.append(f"{head.shape} plural {is_plural(self._words.low(places[0].last))}")
        tokens, doubt = union([each.tokens for each in choices]), sum(each.doubt for each in choices)
        return replace(
            head,
            shown=tuple(each.term for each in choices),
            tokens=head.tokens | tokens,
            features=(*head.features, *features),
            doubt=head.doubt + doubt + 0.3 * bool(tokens & head.tokens),
        )

    def _selections(self) -> list[tuple[Choice, ...]]:
        found: list[tuple[Choice, ...]] = [(each,) for each in self._targets]
        firm = [each for each in (*self._named, *self._titles) if each.mention and each.mention.strength >= 0.3][
            :_MOST_COMBINED
        ]
        firm.sort(key=lambda each: each.mention.first if each.mention else 0)
        for size in range(2, _MOST_SHOWN + 1) if self._linked.cue("and", "group") else ():
            for own in combinations(firm, size):
                if len({each.term for each in own}) == size and all(
                    x.tokens & ~union([y.tokens for y in own if y is not x]) for x in own
                ):
                    found.append(own)
        if self._linked.cue("compare", "and", "or", "group"):
            found += [
                (Choice(title), each)
                for title in self._view.terms
                if title.is_title and not title.joins
                for each in self._named[:4]
                if each.term is not title
            ]
        return found

    def all(self) -> Iterator[Head]:
        selections, figures = self._selections(), list(self._figures())
        cue = self._linked.cue
        yield from figures
        for own in selections:
            yield self._showing("show", own, Head("show", features=(f"all distinct {bool(cue('distinct'))}",)))
            if len(own) < 3 and len(set(own[0].term.values)) < len(own[0].term.values):
                yield self._showing(
                    "show",
                    own,
                    Head(
                        "show",
                        is_distinct=True,
                        tokens=cue("distinct"),
                        features=(f"distinct {bool(cue('distinct'))} {bool(own[0].term.joins)} {own[0].term.type}",),
                        doubt=0.05,
                    ),
                )
        for ranking in self._rankings(figures):
            is_grouped = isinstance(ranking.by, Figure) or ranking.having
            for own in selections:
                if is_grouped and (
                    len(own) > 2
                    or own[0].term is getattr(ranking.by, "term", None)
                    or any(x.term.sort == "list" for x in own[1:])
                ):
                    continue
                head = self._showing("key" if is_grouped else "show", own, ranking)
                is_same = ranking.by is own[0].term
                yield replace(
                    head,
                    features=(*head.features, f"{head.shape} shows by {is_same} {self._linked.opening}"),
                    doubt=head.doubt - 0.3 * is_same,
                )
        yield from self._groups(selections, figures)
        yield from self._contrasts()
        yield from self._sets(selections)

    def _sets(self, selections: Sequence[tuple[Choice, ...]]) -> Iterator[Head]:
        """What has rows of two sorts, or of the one but not of the other."""
        plain = sorted(
            (x for x in self._filters.all if x.sort in ("value", "=", "compare") and x.doubt < 0.7),
            key=lambda x: x.first,
        )
        pairs = [
            (a, b)
            for a, b in combinations(plain, 2)
            if a.terms == b.terms and not a.own & b.own and not a.rows & b.rows
        ]
        for first, second in pairs[:4] if self._linked.cues["and"] else ():
            denial = self._linked.cue("not") & (1 << second.first) - (1 << first.first)
            features = (
                *first.features,
                *second.features[7:],
                f"sets both {'both' in map(self._words.low, range(first.first))}",
            )
            head = Head(
                "EXCEPT" if denial else "INTERSECT",
                parts=(first, second),
                own=first.own | second.own,
                tokens=first.tokens | second.tokens | denial,
                features=features,
                doubt=first.doubt + 0.2,
            )
            yield from (self._showing("show", own, head) for own in selections if len(own) < 3 and own[0].mention)

    def _figures(self) -> Iterator[Head]:
        linked, cue = self._linked, self._linked.cue
        counts = cue("count") | (cue("sum") if cue("count") else 0)
        count = Head(
            "count",
            figures=(Figure("count"),),
            tokens=counts,
            features=(f"count cued {bool(counts)}",),
            doubt=0 if counts else 0.6,
        )
        singles = [count]
        for each in [*self._named, *self._titles] if counts else ():
            features = (*self._judged("counted", each), f"counted distinct {bool(cue('distinct'))}")
            if each.term.joins or len(set(each.term.values)) < len(each.term.values) or each.term.sort == "list":
                singles.append(
                    Head(
                        "count distinct",
                        figures=(Figure("distinct", each.term),),
                        tokens=counts | cue("distinct") | each.tokens,
                        features=features,
                        doubt=each.doubt + 0.1,
                    )
                )
            if (
                each.mention and 0 < each.mention.first - counts.bit_length() + 1 < 4 and not each.why
            ):  # the rows, called by a column's name
                singles.append(
                    replace(
                        count,
                        tokens=counts | each.tokens,
                        features=(f"rows called {each.term.type}", f"rows called {each.mention.fit}"),
                        doubt=0.2,
                    )
                )
        lengths = [
            Choice(self._view.derived("len", x.term), x.mention)
            for x in self._named
            if x.term.sort == "list" and x.doubt < 0.3
        ]
        cued = [(name, at) for name in ("sum", "avg", "median") for at in linked.cues[name][:2]]
        cued += [
            (name, at)
            for at in linked.cues["top"][:2]
            for name in (["min"] if self._words.low(at.start) in _LOW else ["max", "min"])
        ]
        cued += [("range", at) for at in linked.cues["difference"][:1] if len(linked.cues["top"]) > 1]
        cued += [("sum", range(0))] if not linked.cues["sum"] else []
        for function, at in cued:
            word = " ".join(self._words.low(i) for i in at)
            dates = [x for x in self._named if x.term.sort == "date"] if function in ("max", "min") else []
            for each in (*self._amounts, *lengths, *dates):
                gap = max(min(each.mention.first - at.stop, 4), -2) if each.mention and at else "none"
                features = (
                    *self._judged("figure", each),
                    f"{function} {word}",
                    f"{function} {word} {each.term.type}",
                    f"figure gap {gap}",
                    f"{function} of {each.term.label.lower()}",
                )
                tokens = (
                    bits(at) | each.tokens | (counts if function == "sum" else cue("top") if function == "range" else 0)
                )
                singles.append(
                    Head(
                        function,
                        figures=(Figure(function, each.term),),
                        own=bits(at) if function != "sum" else 0,
                        tokens=tokens,
                        features=features,
                        doubt=each.doubt + 0.4 * (not at),
                    )
                )
        yield from singles
        firm = [each for each in singles if each.doubt < 0.15 and each.shape != "count distinct"][:6]
        for size in (2, 3) if cue("and") else ():
            for own in combinations(firm, size):
                owned = [each.own for each in own]
                if (
                    len({(x.shape, x.figures[0].term) for x in own}) == size
                    and sum(x.bit_count() for x in owned) == sum(owned).bit_count()
                ):
                    tokens = own[0].tokens | own[1].tokens | own[-1].tokens
                    features = (
                        *own[0].features,
                        *(x for each in own[1:] for x in each.features[-4:]),
                        f"figures {len({x.figures[0].term for x in own})} of {size}",
                    )
                    yield Head(
                        "figures",
                        figures=tuple(each.figures[0] for each in own),
                        own=sum(owned),
                        tokens=tokens,
                        features=features,
                        doubt=0.1,
                    )
        if linked.opening == "is":
            yield Head("any")

    def _sizes(self, at: range) -> Iterator[tuple[int, bool, int, str]]:
        """How many places a superlative may ask for, or which: with the tokens that say so."""
        yield 1, False, 0, "one"
        for amount in self._linked.amounts:
            value, gap = amount.value, amount.at.start - at.start
            if (
                isinstance(value, Quantity)
                and not value.unit
                and 1 < value.amount <= _MOST_TOP
                and value.amount % 1 == 0
                and (not value.ordinal or -3 < gap < 0)
            ):
                yield int(value.amount), value.ordinal, bits(amount.at), f"{value.ordinal} {max(min(gap, 3), -4)}"

    def _rankings(self, figures: Sequence[Head]) -> Iterator[Head]:
        linked, view = self._linked, self._view
        lengths = [
            Choice(view.derived("len", x.term), x.mention)
            for x in self._named
            if x.term.sort == "list" and x.doubt < 0.3
        ]
        named = [each for each in self._named if each.term.is_ordered and each.term.type != "id"]
        ranks = [Choice(term) for term in view.terms[:2] if term.sort == "number" and not term.joins]
        keys = list(
            {each.term: each for each in (*ranks, *self._timed, *self._amounts, *reversed(named), *lengths)}.values()
        )
        cues = [
            *linked.cues["top"][:2],
            *(linked.cues["more"][:1] + linked.cues["next"][:1] if linked.cues["or"] else ()),
        ]
        for at in cues:
            word = " ".join(self._words.low(i) for i in at)
            used = bits(at) | (linked.cue("top") if "top" in map(self._words.low, range(len(self._words))) else 0)
            for top, is_nth, tokens, size in self._sizes(at):
                base = Head("top", top=top, is_nth=is_nth, own=tokens, tokens=used | tokens)
                for is_descending in (
                    (False,) if word in _LOW[:5] else (True,) if word.startswith("max") else (True, False)
                ):
                    way = f"{word} {is_descending}"
                    for key in (*keys, *([Choice(view.row)] if not view.sheet.has_prose else [])):
                        is_plain = word not in ("most", "least") or self._words.low(at.stop) not in en.SCALES
                        if (
                            is_plain
                            and is_descending not in ways_of(word.split()[-1], key.term)
                            and word != "least recent"
                        ):
                            continue
                        gap = max(min(key.mention.first - at.stop, 4), -3) if key.mention else "none"
                        features = (
                            f"size {size}",
                            f"top {way}",
                            f"top {way} {key.term.type}",
                            f"top {way} {key.term.label.lower()}",
                            f"top gap {gap}",
                            f"top {word} named {bool(key.mention)} {key.term.type}",
                            *self._judged("by", key)[3:7],
                        )
                        yield replace(
                            base,
                            by=key.term,
                            is_descending=is_descending,
                            tokens=base.tokens | key.tokens | (linked.cue("count") if key.mention else 0),
                            features=features,
                            doubt=key.doubt * 0.8,
                        )
                    for each in (
                        x
                        for x in figures
                        if x.shape in ("count", "sum", "avg", "count distinct")
                        and (x.doubt < 0.6 or x.shape == "count")
                    ):
                        if is_descending not in ways_of(word.split()[0], each.figures[0].term):
                            continue
                        features = (
                            f"size {size}",
                            f"top group {each.shape} {way}",
                            f"top group {each.shape} {each.features[-1 if each.shape == 'count' else 4]}",
                            f"top group {each.shape} then {self._linked.roles[at.stop] if at.stop < len(self._words) else 'end'}",
                        )
                        head = replace(
                            base,
                            shape="top group",
                            by=each.figures[0],
                            is_descending=is_descending,
                            tokens=base.tokens | each.tokens,
                            features=features,
                            doubt=min(each.doubt, 0.3) + 0.1,
                        )
                        yield head
                        if linked.cues["and"] and each.doubt < 0.1:
                            yield replace(head, figures=each.figures, features=(*features, "top group shows figure"))
        for at in linked.cues["next"][:1] if not view.sheet.has_prose else ():
            for is_descending in (True, False):
                yield Head(
                    "next",
                    by=view.row,
                    is_descending=is_descending,
                    top=1,
                    features=(f"next {self._words.low(at.start)} {is_descending}",),
                )
        yield from self._orders(figures)
        yield from self._limits(figures)

    def _orders(self, figures: Sequence[Head]) -> Iterator[Head]:
        cues = self._linked.cues["order"] or self._linked.cues["top"][1:]
        said = [self._words.low(i) for at in (*self._linked.cues["order"], *self._linked.cues["top"][:1]) for i in at]
        tokens = self._linked.cue("order") | (self._linked.cue("top") if len(self._linked.cues["top"]) > 1 else 0)
        for is_descending in (False, True) if cues else ():
            way = (*(f"order {word} {is_descending}" for word in said), f"order {is_descending}")
            for key in (each for each in (*self._named, *self._titles) if each.mention and each.term.sort != "list"):
                gap = max(min(key.mention.first - cues[0].stop, 4), -3) if key.mention else 0
                yield Head(
                    "order",
                    by=key.term,
                    is_descending=is_descending,
                    tokens=tokens | key.tokens,
                    features=(*way, f"order gap {gap}", *self._judged("sorted", key)[3:7]),
                    doubt=key.doubt,
                )
            for each in (x for x in figures if x.shape in ("count", "sum", "avg") and x.doubt < 0.15):
                for shown in ((), each.figures):
                    yield Head(
                        "order group",
                        figures=shown,
                        by=each.figures[0],
                        is_descending=is_descending,
                        tokens=tokens | each.tokens | self._linked.cue("group"),
                        features=(*way, f"order group {each.shape} {bool(shown)}"),
                        doubt=0.1,
                    )

    def _limits(self, figures: Sequence[Head]) -> Iterator[Head]:
        """Groups whose figure passes a limit."""
        limits = [
            (op, amount.value.amount, cue, bits(amount.at), used)
            for amount in self._linked.amounts
            if isinstance(amount.value, Quantity) and not is_year(amount.value) and not amount.value.ordinal
            for op, cue, used in comparisons_at(self._words, amount.at) or [("=", "none", 0)]
        ]
        for at in self._linked.cues["single"]:
            word, cued = self._words.low(at.start), comparisons_at(self._words, at) or [(op, "", 0) for op in "=>"]
            limits += [(op, 1 + (word == "twice"), f"{cue} {word}", bits(at), used) for op, cue, used in cued]
        for op, limit, cue, own, used in limits:
            for each in (
                x
                for x in figures
                if (x.shape == "count" and limit < _MOST_TOP)
                or (x.shape in ("sum", "avg", "count distinct") and x.doubt < 0.15)
            ):
                after = self._linked.roles[own.bit_length()] if own.bit_length() < len(self._words) else "end"
                features = (
                    f"having {op} {cue.rstrip(' 1234')}",
                    f"having {each.shape} before {after}",
                    f"having {each.shape} {each.features[-1 if each.shape == 'count' else 4]}",
                )
                head = Head(
                    "having",
                    having=(each.figures[0], op, limit),
                    own=own,
                    tokens=own | used | each.tokens,
                    features=features,
                    doubt=0.2,
                )
                yield head
                if self._linked.opening == "how many":
                    yield replace(head, shape="count having", tokens=head.tokens | self._linked.cue("count"))

    def _groups(self, selections: Sequence[tuple[Choice, ...]], figures: Sequence[Head]) -> Iterator[Head]:
        cues = self._linked.cue("group", "compare")
        keys = [
            own for own in selections if len(own) < 4 and own[0].mention and all(x.term.sort != "list" for x in own[1:])
        ]
        keys += [(Choice(each.terms[0]),) for each in self._filters.all if each.sort == "either"][:2]
        for each in (
            (x for x in figures if x.figures and x.shape != "range") if cues or self._linked.cues["and"] else ()
        ):
            for own in (own for own in keys if all(x.term is not figure.term for x in own for figure in each.figures)):
                if own[0].term.sort != "list" or all(x.term is None or x.term.sort != "list" for x in each.figures):
                    features = (*each.features, f"group {each.shape} cued {bool(cues)}")
                    head = replace(
                        each,
                        shape="group",
                        tokens=each.tokens | cues,
                        features=features,
                        doubt=min(each.doubt, 0.5) + 0.3 * (not cues),
                    )
                    yield self._showing("key", own, head)

    def _contrasts(self) -> Iterator[Head]:
        cue, filters = self._linked.cue, self._filters
        measures = [
            (Figure("count"), None),
            *(
                (Figure("sum", each.term), each)
                for each in (*self._amounts, *(x for x in self._timed if x.term.sort == "number"))
            ),
        ]
        likely = sorted((each for each in filters.all if each.doubt < 0.7), key=lambda each: each.doubt)
        pairs = [
            (a, b)
            for a, b in combinations(sorted((x for x in filters.anchors if x.doubt < 1), key=lambda x: x.first), 2)
            if a.terms == b.terms and not a.own & b.own
        ]
        shapes = [("share", (each,), cue("share")) for each in likely[:10] if cue("share")]
        shapes += [("every", (each,), cue("all")) for each in likely[:10] if cue("all")]
        shapes += [
            ("difference", pair, cue("difference", "more"))
            for pair in pairs[:6]
            if cue("difference", "more", "growth", "next")
        ]
        shapes += [("growth", pair, cue("growth", "share")) for pair in pairs[:6] if cue("growth") and cue("share")]
        for shape, parts, tokens in shapes:
            for figure, choice in measures[: 1 if shape == "every" else None]:
                judged = (
                    self._judged("contrast", choice)[3:7]
                    if choice
                    else [f"{shape} rows {min(parts[0].rows.bit_count(), 2)}"]
                )
                features = (
                    f"{shape} {figure.function} {choice.term.type if choice else ''}",
                    *judged,
                    *(x for part in parts for x in part.features),
                )
                used = (
                    tokens | cue("count", "sum") | parts[0].tokens | parts[-1].tokens | (choice.tokens if choice else 0)
                )
                yield Head(
                    shape,
                    figures=(figure,),
                    parts=parts,
                    own=parts[0].own | parts[-1].own,
                    tokens=used,
                    features=features,
                    doubt=parts[0].doubt + (choice.doubt if choice else 0.1),
                )
