"""The terms that a question may want shown, measured or ranked by, and what each is judged by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

from tallyhop.core import english as en
from tallyhop.core.text import is_plural
from tallyhop.planning.ranked.cues import bits, union, ways_of
from tallyhop.planning.ranked.filters import Filters
from tallyhop.planning.ranked.links import HAPPENING, Linked
from tallyhop.planning.ranked.query import Head
from tallyhop.planning.ranked.terms import PERIODS, Term, View
from tallyhop.planning.ranked.ties import Mention

_MOST_NAMED, _MOST_COMBINED, _MOST_SHOWN = 14, 8, 4
LOW = ("min", "minimum", "minimal", "least", "fewest", "lowest", "smallest", "earliest", "shortest", "cheapest")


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


class Choices:
    def __init__(self, linked: Linked, view: View, filters: Filters) -> None:
        self.linked, self.view, self.filters, self.words = linked, view, filters, linked.words
        named = [Choice(term, mention) for term, mention in filters.maker.named]
        self.named = sorted([*named, *self._worked_out(named)], key=lambda each: each.doubt)[:_MOST_NAMED]
        titles = [term for term in view.terms if term.is_title]
        self.titles = [Choice(term, each, "table ") for term in titles for each in linked.tables[term.join.sheet][:1]]
        own = [term for term in view.terms if not term.joins]
        self.numbers = [each for each in self.named if each.term.sort == "number" and each.term.type != "id"]
        spare = [
            Choice(term) for term in own if term.type == "number" and all(x.term is not term for x in self.numbers)
        ]
        self.amounts = [*self.numbers, *(spare[:3] if len(spare) < 4 or not self.numbers else [])]
        self.timed = [Choice(term) for term in own if term.type in ("date", "year") and not term.is_lesser_date][:2]
        unnamed = [Choice(term) for term in own if term.is_title]
        unnamed += self.timed if linked.opening == "when" else []
        unnamed += [Choice(term) for term in own if term.type in ("text", "list")][
            : 3 if linked.opening in ("who", "where", "which", "what") else 0
        ]
        unnamed += spare[:3] if linked.opening.startswith("how") else []
        is_of_time = linked.opening in ("when", "what")
        self.showable = [x for x in self.named if is_of_time or not (x.mention and x.mention.fit == HAPPENING)]
        self.targets = [
            *self.showable,
            *self.titles,
            *(each for each in unnamed if not any(each.term is x.term and x.doubt < 0.2 for x in self.named)),
        ]

    def _worked_out(self, named: Sequence[Choice]) -> Iterator[Choice]:
        view, said = self.view, [token.stem.removesuffix("li").replace("annual", "year") for token in self.words.tokens]
        for how in (how for how in PERIODS if how in said):
            at = said.index(how)
            dates = (x for x in view.terms if x.sort == "date" and self.filters.maker.is_meant(x, range(at, at + 1)))
            for term in list(dates)[:3]:
                more = self.filters.maker.mention_near(term, range(at, at + 1))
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
                and self.linked.cues["difference"] + [range(0)] * ("day" in said)
            ):
                days = [n for n, word in enumerate(said) if word == "day" and first.term.sort == "date"]
                tokens = first.tokens | second.tokens | self.linked.cue("difference") | bits(days)
                is_first = self.is_first_greater(first.mention.first, second.mention.first, first.term)
                how = "days" if first.term.sort == "date" else "minus" if is_first is None else "excess"
                term = view.derived(how, *(x.term for x in ((second, first) if is_first is False else (first, second))))
                yield Choice(term, replace(first.mention, tokens=tokens, fit="pair", strength=0.7))
        lasting = self.linked.cue("lasting")
        for term, tokens in self.filters.maker.spans() if lasting else ():
            at, fit = lasting.bit_length() - 1, f"span {min(tokens.bit_count(), 2)}"
            yield Choice(term, Mention(lasting | tokens, at, at, fit, 0.6 + 0.1 * bool(tokens)))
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

    def is_first_greater(self, first: int, second: int, measure: Term | None) -> bool | None:
        """What "how many more ... than" takes to be so, of the things at two places in the question."""
        claimed = self.words.find(en.BY_HOW_MUCH)
        than = next((i for i in range(len(self.words)) if self.words.low(i) == "than"), len(self.words))
        ways = ways_of(self.words.low(claimed[-1]), measure) if claimed else ()
        if len(ways) != 1 or max(first, second) < than:
            return None
        return ways[0] == (second == min(at for at in (first, second) if at >= than))

    @property
    def counts_rows(self) -> bool:
        """Whether "how many" is followed by the rows' own noun, or by no noun."""
        after = self.linked.asking + 2
        is_named = any(x.first == after and x.strength >= 0.9 for x in self.linked.tables[self.view.sheet])
        return self.linked.opening == "how many" and (is_named or self.words.low(after) in en.AUXILIARIES)

    @property
    def counts_units(self) -> bool:
        """Whether it asks "how many units" of rows that each have a quantity."""
        at = self.words.find("how many units")
        return at is not None and not self.counts_rows and any(x.tokens >> at[-1] & 1 for x in self.numbers)

    def judged(self, role: str, choice: Choice) -> list[str]:
        """What a term in some role is judged by."""
        term, mention, words, opening = choice.term, choice.mention, self.words, self.linked.opening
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
            for each in self.linked.roles[self.linked.asking : mention.first]
        )
        is_best = bool(choice.why) or self.linked.best_at(mention)
        is_owned = any(abs(each.first - mention.first) < 6 for each in self.linked.tables[term.join.sheet])
        return [
            *found,
            f"{role} {choice.why}{mention.fit}",
            f"{role} best {is_best}",
            f"{role} after {words.low(mention.first - 1)}",
            f"{role} after {words.low(mention.first - 2)} {words.low(mention.first - 1)}",
            f"{role} before {words.low(mention.last + 1)}",
            f"{role} {choice.why}earlier {min(earlier, 3)}",
            f"{role} earlier {min(earlier, 2)} {opening}",
            f"{role} owned {is_owned} {bool(term.joins)}",
            f"{role} before role {self.linked.roles[mention.last + 1] if mention.last + 1 < len(words) else 'end'}",
        ]

    def showing(self, role: str, choices: Sequence[Choice], head: Head) -> Head:
        features = [feature for n, each in enumerate(choices) for feature in self.judged("more" if n else role, each)]
        places = [each.mention for each in choices if each.mention]
        for first, second in pairwise(places):
            features.append(f"listed overlap {bool(first.tokens & second.tokens)}")
            between = [self.words.low(i) for i in range(first.last + 1, second.first)]
            features.append(f"listed {'and' in between or ',' in between} {min(len(between), 5)}")
        features.append(f"{role} {len(choices)} {head.shape}")
        if len(choices) == 1 and places:
            features.append(f"{head.shape} plural {is_plural(self.words.low(places[0].last))}")
        tokens, doubt = union([each.tokens for each in choices]), sum(each.doubt for each in choices)
        return replace(
            head,
            shown=tuple(each.term for each in choices),
            tokens=head.tokens | tokens,
            features=(*head.features, *features),
            doubt=head.doubt + doubt + 0.3 * bool(tokens & head.tokens),
        )

    def selections(self) -> list[tuple[Choice, ...]]:
        found: list[tuple[Choice, ...]] = [(each,) for each in self.targets]
        firm = [each for each in (*self.showable, *self.titles) if each.mention and each.mention.strength >= 0.3][
            :_MOST_COMBINED
        ]
        firm.sort(key=lambda each: each.mention.first if each.mention else 0)
        for size in range(2, _MOST_SHOWN + 1) if self.linked.cue("and", "group") else ():
            for own in combinations(firm, size):
                if len({each.term for each in own}) == size and all(
                    x.tokens & ~union([y.tokens for y in own if y is not x]) for x in own
                ):
                    found.append(own)
        if self.linked.cue("compare", "and", "or", "group"):
            found += [
                (Choice(title), each)
                for title in self.view.terms
                if title.is_title and not title.joins
                for each in self.named[:4]
                if each.term is not title
            ]
        return found
