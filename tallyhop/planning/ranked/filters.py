"""Propose the conditions that a question may set on one table's rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise

from tallyhop.planning.ranked.amounts import months, of_amount, ranges, runs_of_days, runs_of_months
from tallyhop.planning.ranked.condition import NEAR, Filter, Maker, literal, passing
from tallyhop.planning.ranked.cues import bits, union
from tallyhop.planning.ranked.links import Linked
from tallyhop.planning.ranked.relations import between_columns, relative
from tallyhop.planning.ranked.terms import Term, View
from tallyhop.planning.ranked.ties import Found
from tallyhop.query.tree import sql_text


class Filters:
    def __init__(self, linked: Linked, view: View) -> None:
        self.maker = maker = Maker(linked, view)
        simple = [each for found in linked.values for each in _of_value(maker, found)]
        runs = [*runs_of_months(maker), *runs_of_days(maker)]
        in_runs = union(run.own for run in runs)
        simple += [each for amount in linked.amounts for each in of_amount(maker, amount) if not each.own & in_runs]
        self.anchors = anchors = [each for each in simple if each.sort in ("value", "=")]
        """Those that may pick out one thing."""
        spans = [each for each in (*ranges(maker), *months(maker)) if not each.own & in_runs]
        plain = [*simple, *_either(maker, anchors), *spans, *runs, *_of_columns(maker)]
        self.all = [
            *plain,
            *_or(maker, simple, anchors),
            *_negated(maker, plain),
            *relative(maker, anchors),
            *_of_prose(maker),
        ]


def _of_value(maker: Maker, found: Found) -> Iterator[Filter]:
    linked, at, values = maker.linked, found.at, set(found.values)
    is_inside = any(set(at) < set(other.at) for other in linked.values)
    is_rival = any(other.at == at and other.fit == "whole" != found.fit for other in linked.values)
    is_name = any(
        each.tokens & bits(at) and each.strength > 0.6
        for own in (*linked.columns.values(), *linked.tables.values())
        for each in own
    )
    fit, word = found.fit, maker.words.low(at.start)
    features = [
        f"value {fit} {min(len(at), 3)}",
        f"value {fit} inside {is_inside} rival {is_rival}",
        f"value {fit} name {is_name}",
        f"value {fit} quoted {any(at.start in quote for quote in linked.quotes)}",
        f"value {fit} digits {word.isdigit()}",
        f"value {fit} word {word if len(at) == 1 else ''}",
        f"value {fit} values {min(len(values), 4)}",
    ]
    doubt = {"whole": 0, "most": 0.2, "initial": 1.2, "alike": 0.7}.get(fit, 0.5) + is_inside + 0.5 * is_rival
    for term in (term for term in maker.view.terms if term.attribute is found.attribute):
        rows = passing(term, values.intersection if term.sort == "list" else values.__contains__)
        yield maker.made("value", term, _value_sql(term, found), rows, at, features, doubt)


def _either(maker: Maker, anchors: Sequence[Filter]) -> Iterator[Filter]:
    """Two or more values of one column."""
    by_term: dict[Term, list[Filter]] = {}
    for each in sorted(anchors, key=lambda each: (each.doubt, each.first)):
        own = by_term.setdefault(each.terms[0], [])
        own += (
            [each] if each.doubt < 1 and not any(each.own & other.own or each.sql == other.sql for other in own) else []
        )
    for own in (sorted(own, key=lambda each: each.first) for own in by_term.values() if len(own) > 1):
        for parts in dict.fromkeys([tuple(own), *pairwise(own)]):
            between = [
                i
                for i in range(parts[0].first, parts[-1].first)
                if maker.words.low(i) in ("or", "and", "vs", "versus", "to", "than")
            ]
            joiner = maker.words.low(between[-1]) if between else "none"
            if joiner == "to" and parts[0].terms[0].sort == "date":  # the days between are meant too
                continue
            rows, own_tokens, tokens = (union([getattr(x, name) for x in parts]) for name in ("rows", "own", "tokens"))
            features = (
                f"either {joiner} {parts[0].terms[0].type}",
                f"either {joiner} {min(len(parts), 3)}",
                *parts[0].features,
                *parts[1].features[7:],
            )
            sql = f"({' OR '.join(each.sql for each in parts)})"
            yield Filter(
                "either", sql, parts[0].terms, rows, own_tokens, tokens | bits(between), features, parts[0].doubt
            )


def _or(maker: Maker, filters: Sequence[Filter], anchors: Sequence[Filter]) -> Iterator[Filter]:
    """Two conditions of any sort, on either side of an "or"."""
    likely = sorted((each for each in filters if each.doubt < 0.3), key=lambda each: each.first)[:8]
    plain_or = bits([i for at in maker.linked.cues["or"] for i in at if maker.words.low(i) in ("or", "either")])
    for first, second in combinations(likely, 2):
        between = plain_or & ~first.tokens & ~second.tokens & (1 << second.first) - (1 << first.first)
        if (
            between
            and not first.own & second.own
            and not (first in anchors and second in anchors and first.terms == second.terms)
        ):
            sql, terms = f"({first.sql} OR {second.sql})", (*first.terms, *second.terms)
            features = ("or", *first.features, *second.features)
            yield Filter(
                "or",
                sql,
                terms,
                first.rows | second.rows,
                first.own | second.own,
                first.tokens | second.tokens | between,
                features,
            )


def _of_columns(maker: Maker) -> Iterator[Filter]:
    """A column that is named for its own sake: a yes, a value that is there, its length, or against another."""
    single = maker.linked.cues["single"]
    for term, mention in (pair for pair in maker.named if pair[1].strength >= 0.4):
        own, tests = term.attribute, {}
        if own and own.truths:
            tests["yes"] = f"{term.sql} = {literal(term, own.truths[0])}", passing(term, own.truths[0].__eq__)
        elif term.sort == "list":
            tests["filled"] = f"len({term.sql}) > 0", passing(term, len)
        elif term.sort == "number" and 0 in term.values:
            tests["positive"] = f"{term.sql} > 0", passing(term, lambda value: value > 0)
        elif None in term.values:
            tests["filled"] = f"{term.sql} IS NOT NULL", passing(term, lambda _: True)
        named = f"{mention.fit} {maker.linked.best_at(mention)}"
        for sort, (sql, rows) in tests.items():
            features = (
                sort,
                f"{sort} {term.type}",
                f"{sort} {named}",
                f"{sort} after {maker.words.low(mention.first - 1)}",
            )
            yield Filter(
                sort, sql, (term,), rows, mention.tokens, mention.tokens, features, 0.1 if sort == "yes" else 0.4
            )
        for at in single if term.sort == "list" else ():
            length, word = maker.view.derived("len", term), maker.words.low(at.start)
            op = ">" if word in ("multiple", "several") else "="
            yield maker.made(
                "single",
                length,
                f"{length.sql} {op} 1",
                passing(length, (1.0).__lt__ if op == ">" else (1.0).__eq__),
                at,
                [],
            )
    yield from between_columns(maker)


def _negated(maker: Maker, filters: Sequence[Filter]) -> Iterator[Filter]:
    for each in filters:
        reach = 4 * (each.sort in ("filled", "yes"))  # "unpaid", "with the date missing"
        cue = max(
            (i for at in maker.linked.cues["not"] for i in at if each.first - NEAR <= i < each.first + reach),
            default=None,
        )
        if cue is None or each.doubt > 1:
            continue
        term, word = each.terms[0], maker.words.low(cue)
        is_total = each.sort == "filled" or term.sort == "list"
        rows = (maker.view.every if is_total else passing(term, lambda _: True)) & ~each.rows
        sql = (
            each.sql.replace(" IS NOT NULL", " IS NULL")
            if each.sql.endswith(" IS NOT NULL")
            else f"{'' if is_total else f'{term.sql} IS NOT NULL AND '}NOT ({each.sql})"
        )
        skipped = sum(role in ("value", "amount") for role in maker.linked.roles[cue : each.first])
        features = (
            *each.features,
            f"not {each.sort}",
            f"not {word}",
            f"not gap {each.first - cue}",
            f"not past {min(skipped, 2)}",
        )
        cue_tokens = next(bits(at) for at in maker.linked.cues["not"] if cue in at)
        yield replace(
            each, sort=f"not {each.sort}", sql=sql, rows=rows, tokens=each.tokens | cue_tokens, features=features
        )


def _of_prose(maker: Maker) -> Iterator[Filter]:
    """Words that no field accounts for. Every third record stands in for those whose text would pass."""
    linked, words, size = maker.linked, maker.words, maker.view.sheet.size
    if not maker.view.sheet.has_prose:
        return
    loose = [i for i, role in enumerate(linked.roles) if role in ("word", "alike", "part") and i < linked.aside]
    noun = next((i for i, role in enumerate(linked.roles) if role in ("table", "word") and i < 6), -1)
    breaks = [i for i in range(len(words)) if words.low(i) in ("and", "but", ",", "that", "which")]
    said = [at.stop for at in linked.cues["mention"]]
    starts = {
        noun + 1,
        *(i + 1 for i in breaks[:3]),
        *said,
        *(at.stop for at in linked.cues["count"][:1]),
        *loose[:2],
    }
    ends = {len(words), *breaks[:3], *(at.start for at in linked.cues["mention"]), *(i + 1 for i in loose[-1:])}
    spans = {*linked.quotes, *(range(start, end) for start in starts for end in ends)}
    for at in sorted(
        (at for at in spans if at and (at in linked.quotes or not set(at).isdisjoint(loose) or at.start in said)),
        key=lambda at: (at.start, at.stop),
    ):
        roles = [linked.roles[i] for i in at]
        for function, rest in (
            (("holds", 0), ("mentions", 1)) if len(at) < 5 and (said or linked.quotes) else (("holds", 0),)
        ):
            features = [
                function,
                f"{function} after {words.low(at.start - 1)}",
                f"{function} opens {roles[0]}",
                f"{function} opens {words.low(at.start)}",
                f"{function} to the end {at.stop == len(words)}",
                f"{function} after noun {at.start == noun + 1}",
                f"{function} cued {bool(said)} {at in linked.quotes}",
                f"{function} length {min(len(at), 6)}",
                *(f"{function} has {role}" for role in roles if role not in ("stop", "light")),
            ]
            tokens = bits(at) | (linked.cue("mention") if rest else 0)
            yield Filter(
                function,
                f"{function}(t, {sql_text(words.say(at))})",
                (maker.view.row,),
                bits(range(rest, size, 3)),
                bits(at),
                tokens,
                tuple(features),
                0.6,
            )


def _value_sql(term: Term, found: Found) -> str:
    if found.phrase and (len(found.values) > 2 or not term.join.sheet.is_whole):
        return f"mentions({term.sql}, {sql_text(found.phrase)})"
    values = [literal(term, value) for value in found.values]
    if term.sort == "list":
        return (
            f"list_contains({term.sql}, {values[0]})"
            if len(values) == 1
            else f"list_has_any({term.sql}, [{', '.join(values)}])"
        )
    return f"{term.sql} = {values[0]}" if len(values) == 1 else f"{term.sql} IN ({', '.join(values)})"
