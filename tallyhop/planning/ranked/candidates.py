"""Put heads and conditions together over each likely table, and say what each candidate is judged by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from heapq import nsmallest
from itertools import combinations

from tallyhop.core.text import is_plural
from tallyhop.planning.ranked.choices import Choices
from tallyhop.planning.ranked.condition import Filter
from tallyhop.planning.ranked.cues import bits, union
from tallyhop.planning.ranked.filters import Filters
from tallyhop.planning.ranked.heads import heads_of
from tallyhop.planning.ranked.links import Linked
from tallyhop.planning.ranked.query import Head, Rows, trial
from tallyhop.planning.ranked.sample import Sample
from tallyhop.planning.ranked.terms import Join, View, view_of

Features = tuple[str, ...]
MOST_CANDIDATES = 300
_MOST_VIEWS, _MOST_FILTERS, _MOST_SETS, _MOST_HEADS = 4, 16, 30, 120
# What it costs a candidate to leave a word of each role unused, before any is scored.
_COSTS = {
    "value": 1.2, "amount": 1.2, "avg": 1.2, "median": 1.2, "not": 1, "top": 1, "share": 1, "column": 0.8, "order": 0.8,
    "more": 0.7, "next": 0.7, "table": 0.6, "part": 0.6, "count": 0.4, "word": 0.4, "sum": 0.3, "alike": 0.3,
}  # fmt: skip


@dataclass(eq=False)
class Selection:
    """Conditions that all hold."""

    view: View
    filters: tuple[Filter, ...]

    def __post_init__(self) -> None:
        self.own, self.tokens, self._passing = 0, 0, self.view.every
        for each in self.filters:
            self.own, self.tokens, self._passing = (
                self.own | each.own,
                self.tokens | each.tokens,
                self._passing & each.rows,
            )
        self.terms = [term for each in self.filters for term in each.terms]
        self.doubt = sum(each.doubt + 0.1 for each in self.filters) + (
            0.8 if not self._passing and self.view.sheet.is_whole else 0
        )

    @cached_property
    def rows(self) -> list[int]:
        return [n for n, digit in enumerate(reversed(f"{self._passing:b}")) if digit == "1"]

    @cached_property
    def features(self) -> Features:
        pairs = list(combinations(self.filters, 2))
        is_idle = any(a.rows & b.rows in (a.rows, b.rows) for a, b in pairs)
        is_twice = any(a.terms[0] is b.terms[0] for a, b in pairs)
        return (
            f"filters {len(self.filters)}",
            f"filters idle {is_idle} twice {is_twice}",
            f"filters pass {min(len(self.rows), 1)}",
        )


@dataclass(eq=False)
class Candidate:
    selection: Selection
    head: Head
    tokens: int
    """Those that it uses."""
    joins: frozenset[Join]

    @cached_property
    def result(self) -> Rows:
        return trial(self.head, self.selection.rows)

    @property
    def members(self) -> Rows:
        """Its result, whether it calls a record by its name, by its key or by a reference to it."""
        shown = tuple(map(self.selection.view.title_for, self.head.shown))
        return self.result if shown == self.head.shown else trial(replace(self.head, shown=shown), self.selection.rows)

    def by_names(self) -> "Candidate":
        """With each record's name in the place of its key, where no two have the same."""
        named = replace(self, head=replace(self.head, shown=tuple(map(self.selection.view.title_for, self.head.shown))))
        return named if len(named.result) == len(self.result) and named.head.by not in self.head.shown else self

    @property
    def reads_prose(self) -> bool:
        return any(each.sort in ("holds", "mentions") for each in (*self.selection.filters, *self.head.parts))


def _views(linked: Linked, sample: Sample) -> list[View]:
    """Those that reach most of what the question names, by the fewest joins."""

    def merit(view: View) -> float:
        reach = [0.0] * len(linked.words)
        for join in view.joins:
            named = [
                *linked.tables[join.sheet],
                *(m for each in join.sheet.attributes for m in linked.columns.get(each, ())),
            ]
            marks = [(each.tokens, each.strength) for each in named]
            marks += [
                (bits(x.at), 1 if x.fit == "whole" else 0.4) for x in linked.values if x.attribute.sheet is join.sheet
            ]
            for tokens, weight in marks:
                reach = [max(old, (tokens >> i & 1) * weight * 0.9 ** len(join.path)) for i, old in enumerate(reach)]
        return sum(reach) + 0.3 * max((each.strength for each in linked.tables[view.sheet]), default=0)

    merits = sorted(
        ((merit(view), view) for view in (view_of(sample, sheet) for sheet in sample.sheets)), key=lambda pair: -pair[0]
    )
    return [view for own, view in merits[:_MOST_VIEWS] if own >= merits[0][0] - 1]


def _related(linked: Linked, view: View, others: Sequence[tuple[View, Filters]]) -> Iterator[Filter]:
    """The row is referred to by some row of another table, or by none."""
    for child, filters in others:
        for join in (join for join in child.joins if join.sheet is view.sheet and len(join.path) == 1):
            link, named = join.via, linked.tables[child.sheet][:1]
            key = next(
                (term for term in view.terms if link and link.attribute and term.attribute is link.attribute.refers_to),
                None,
            )
            inner = [
                x
                for x in filters.all
                if x.doubt < 0.6 and not x.sort.startswith("not") and join not in x.terms[0].joins
            ]
            for test in (None, *inner[:5]) if key and link else ():
                assert key and link  # noqa: PT018
                rows = bits(
                    sorted(
                        {row for n, row in enumerate(join.rows) if row is not None and (not test or test.rows >> n & 1)}
                    )
                )
                where = " AND ".join([f"{link.sql} IS NOT NULL", *([test.sql] if test else [])])
                select = f"SELECT {link.sql} FROM {child.source(test.terms if test else ())} WHERE {where}"
                tokens = (named[0].tokens if named else 0) | (test.tokens if test else 0)
                own, first = (test.own, test.first) if test else (0, named[0].first if named else len(linked.words))
                features = (*(test.features if test else ()), f"related {bool(test)} {named[0].fit if named else ''}")
                if test or named:
                    yield Filter(
                        "related", f"{key.sql} IN ({select})", (key,), rows, own, tokens, (*features, "related"), 0.3
                    )
                for at in [at for at in linked.cues["not"] if at.start < first][-1:]:
                    denied = (
                        *features,
                        "not related",
                        f"not related {linked.words.low(at.start)}",
                        f"not related gap {min(first - at.start, 8) // 2}",
                    )
                    yield Filter(
                        "not related",
                        f"{key.sql} NOT IN ({select})",
                        (key,),
                        view.every & ~rows,
                        own | bits(at),
                        tokens | bits(at),
                        denied,
                        0.1,
                    )


def _echoes(head: Head, selection: Selection) -> bool:
    """Whether it would only give back the value that the question gave."""
    told = [x.terms[0] for x in selection.filters if x.sort == "value" and x.sql.startswith(f"{x.terms[0].sql} = ")]
    return head.shape == "show" and all(term in told for term in head.shown)


class Proposal:
    """The least far-fetched candidates for one question."""

    def __init__(self, linked: Linked, sample: Sample) -> None:
        self.linked = linked
        costs = [_COSTS.get(role, 0) for role in linked.roles]
        self._cost = cache(lambda tokens: sum(cost for i, cost in enumerate(costs) if not tokens >> i & 1))
        likely = _views(linked, sample)
        if linked.cues["not"]:  # "customers with no order" need not name a column of both tables
            every, first = [view_of(sample, sheet) for sheet in sample.sheets], likely[0]
            kin = [
                x
                for x in every
                if any(j.sheet is first.sheet for j in x.joins)
                or (linked.tables[x.sheet] and any(j.sheet is x.sheet for j in first.joins))
            ]
            likely = list(dict.fromkeys([*likely, *kin[:_MOST_VIEWS]]))
        views = [(view, Filters(linked, view)) for view in likely]
        found = [each for view, filters in views for each in self._over(view, filters, views)]
        self.candidates = [
            Candidate(*parts) for _, parts in nsmallest(MOST_CANDIDATES, found, key=lambda pair: pair[0])
        ]
        self._of_shape, self._of_token = cache(self._shape_features), cache(self._token_features)

    def _over(
        self, view: View, filters: Filters, others: Sequence[tuple[View, Filters]]
    ) -> Iterator[tuple[float, tuple[Selection, Head, int, frozenset[Join]]]]:
        cost, named = self._cost, {join: union(x.tokens for x in self.linked.tables[join.sheet]) for join in view.joins}
        singles = nsmallest(
            _MOST_FILTERS, [*filters.all, *_related(self.linked, view, others)], key=lambda x: x.doubt + cost(x.tokens)
        )
        sets = [
            own
            for size in range(4)
            for own in combinations(singles, size)
            if not any(a.own & b.tokens or b.own & a.tokens for a, b in combinations(own, 2))
        ]
        selections = [Selection(view, own) for own in sets]
        selections = [
            selections[0],
            *nsmallest(10, selections[1 : len(singles) + 1], key=lambda x: x.doubt + cost(x.tokens)),
            *nsmallest(_MOST_SETS - 10, selections[len(singles) + 1 :], key=lambda x: x.doubt + cost(x.tokens)),
        ]
        valued = (
            bits([i for i, role in enumerate(self.linked.roles) if role in ("value", "table")]) | named[view.joins[0]]
        )
        heads = nsmallest(
            _MOST_HEADS, heads_of(Choices(self.linked, view, filters)), key=lambda x: x.doubt + cost(x.tokens | valued)
        )
        joined = [frozenset(join for term in selection.terms for join in term.joins) for selection in selections]
        for head in heads:
            own = frozenset(join for term in head.terms for join in term.joins)
            for selection, theirs in zip(selections, joined, strict=True):
                is_next = (
                    any(each.sort.startswith("beyond row") for each in selection.filters)
                    if head.shape == "next"
                    else True
                )
                if (
                    is_next
                    and not _echoes(head, selection)
                    and not (head.own & selection.own or head.tokens & selection.own & ~self.linked.cue_tokens)
                ):
                    tokens, joins = head.tokens | selection.tokens | named[view.joins[0]], own | theirs
                    for join in joins:
                        tokens |= named[join]
                    yield head.doubt + selection.doubt + cost(tokens), (selection, head, tokens, joins)

    def _shape_features(self, shape: str) -> Features:
        said = [token.low for token in self.linked.words.tokens]
        loose = [
            word
            for word, role in zip(said, self.linked.roles, strict=True)
            if role not in ("value", "amount", "part", "column", "table")
        ]
        pairs = (
            f"{shape} with {first} {second}"
            for first, second in zip(["^", *said], said, strict=False)
            if first in (*loose, "^") and second in loose
        )
        return f"{shape}", f"{shape} {self.linked.opening}", *{f"{shape} with {word}" for word in loose}, *set(pairs)

    def _token_features(self, i: int) -> Features:
        role, words = self.linked.roles[i], self.linked.words
        after = self.linked.roles[i - 1] if i else "start"
        found = (f"unused {role}", f"unused word {words.low(i)}", f"unused {role} after {after}")
        if role not in ("column", "value"):
            return found
        whole = any(x.fit == "exact all" and x.tokens >> i & 1 for own in self.linked.columns.values() for x in own)
        return (
            *found,
            f"unused {role} behind {words.low(i - 1)}",
            f"unused {role} whole {whole} {words.text[0].isupper()}",
        )

    def unused(self, candidate: Candidate) -> list[int]:
        return [i for i, role in enumerate(self.linked.roles) if role != "stop" and not candidate.tokens >> i & 1]

    def drops_a_name(self, candidate: Candidate) -> bool:
        """Whether a column's whole name is left without a part."""
        named = (x.tokens for own in self.linked.columns.values() for x in own if x.fit == "exact all")
        return any(not tokens & candidate.tokens for tokens in named)

    def elsewhere(self, sample: Sample) -> list[Features]:
        """What speaks for a question that no candidate answers."""
        has_prose = any(sheet.has_prose for sheet in sample.sheets)
        counted = [f"elsewhere {has_prose} has {role}" for role in self.linked.roles if role != "stop"]
        return [self._of_shape("elsewhere") if has_prose else (), (f"elsewhere {has_prose}", *counted)]

    def parts(self, candidate: Candidate) -> list[Features]:
        """Its features, in parts that many candidates share. None of them needs its result."""
        head, selection = candidate.head, candidate.selection
        view, shape, terms = selection.view, head.shape, head.terms
        named = max(self.linked.tables[view.sheet], key=lambda each: each.strength, default=None)
        is_used = any(not term.joins for term in (*terms, *selection.terms))
        tested = {each.sort for each in selection.filters if head.shown and each.terms[-1] is head.shown[0]}
        unnamed = sum(not self.linked.tables[join.sheet] for join in candidate.joins)
        is_summed, is_named = head.is_grouped or not head.shown, bool(named and named.strength > 0.6)
        joint = (
            f"{shape} filters {min(len(selection.filters), 2)}",
            f"root {named.fit if named else len(self.linked.tables) > 1} used {is_used} {shape == 'count'}",
            f"joins {len(candidate.joins)} unnamed {unnamed}",
            f"root idle {not is_used} {len(candidate.joins)} {is_summed} named {is_named}",
            f"shares words {bool(head.tokens & selection.tokens)}",
            f"{shape} by tested {any(term in selection.terms for term in terms[len(head.shown) :])}",
            *(f"shows tested {sort} {head.is_grouped}" for sort in tested),
            *(
                f"{shape} {head.is_descending if shape == 'next' else ''} where {each.sort}"
                for each in selection.filters
            ),
        )
        unused = map(self._of_token, self.unused(candidate))
        return [
            self._of_shape(shape),
            head.features,
            selection.features,
            *(x.features for x in selection.filters),
            joint,
            *unused,
        ]

    def outcome(self, candidate: Candidate) -> Features:
        """What its result on the sample is judged by."""
        head, rows, linked = candidate.head, candidate.result, self.linked
        first = rows[0][0] if rows else None
        size = (
            "none"
            if first is None and len(rows) < 2
            else str(len(rows))
            if len(rows) < 3
            else "few"
            if len(rows) < 8
            else "many"
        )
        if size == "none" and not candidate.selection.view.sheet.is_whole:
            return ()
        passed = min(len(candidate.selection.rows), 3)
        noun = next(
            (
                i
                for i in range(linked.asking, len(linked.words))
                if linked.roles[i] in ("column", "table", "word", "alike")
            ),
            0,
        )
        is_many = is_plural(linked.words.low(noun))
        found = [
            f"{head.shape} gives {size}",
            f"gives {size} {linked.opening} {is_many}",
            f"{head.shape} of {passed}",
            f"repeats {len(set(rows)) < len(rows)} {head.is_distinct}",
        ]
        if len(rows) == 1:
            sort = "number" if isinstance(first, int | float) else "text"
            found += [f"gives {sort} {linked.opening}", f"{head.shape} value {first if first in (0, 1) else sort}"]
        if head.is_grouped:
            keys = {head.shown[0].values[n] for n in candidate.selection.rows}
            found.append(f"{head.shape} groups single {len(keys) == len(candidate.selection.rows)}")
        return tuple(found)
