"""And, or and not: how the conditions of a question hang together."""

from dataclasses import dataclass

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.question import Words
from tallyhop.planning.grammar.anchors import Anchor
from tallyhop.planning.plan import AllOf, AnyOf, Condition, FieldTest, Mentions, NameHas, Negated


@dataclass(slots=True)
class Part:
    at: range
    condition: Condition
    key: str | None = None
    is_list: bool = False
    is_bare: bool = False


def part_of(words: Words, anchor: Anchor, clause: range) -> Part:
    """A negator holds to the end of its clause, or to the next "but"."""
    before = range(clause.start, anchor.at.start)
    negators = [i for i in words.free(before) if words.low(i) in en.NEGATORS]
    negators = [i for i in negators if words.low(i) != "non" or i == before.stop - 1]
    denied = bool(negators or words.find(en.NEGATING, before))
    condition = anchor.condition
    is_equality = isinstance(condition, FieldTest) and condition.op in ("is", "=")
    key = anchor.info.key if anchor.info and is_equality else {NameHas: f.NAME, Mentions: "@text"}.get(type(condition))
    return Part(
        anchor.at,
        Negated(condition) if denied else condition,
        key,
        bool(anchor.info and anchor.info.type == "list") or isinstance(condition, Mentions),
        anchor.is_bare and not denied,
    )


def combine(words: Words, joints: set[int], parts: list[Part]) -> Condition:
    """ "Or" binds tighter than "and". Two values of a field that holds one can only be alternatives."""
    for n in range(2, len(parts) - 1):  # "red and round or green and square" starts afresh with the same field
        is_or = any(words.low(i) == "or" and i in joints for i in range(parts[n - 1].at.stop, parts[n].at.start))
        if is_or and parts[n].key and parts[0].key == parts[n].key != parts[n - 1].key:
            return AnyOf((combine(words, joints, parts[:n]), combine(words, joints, parts[n:])))
    groups: list[list[Part]] = []
    for n, part in enumerate(parts):
        last = groups[-1][-1] if groups else None
        between = {words.low(i) for i in range(last.at.stop, part.at.start + 1) if i in joints} if last else set()
        later = {
            words.low(i) for p in parts[n + 1 : n + 4] if p.key == part.key for i in range(part.at.stop, p.at.start)
        }
        denied = last and (isinstance(last.condition, Negated) or isinstance(part.condition, Negated))
        rival = last and part.key and last.key == part.key and bool(between & {"and", ","})
        rival = rival and (not part.is_list or ("or" in later and "and" not in between))
        both_denied = last and isinstance(last.condition, Negated) and isinstance(part.condition, Negated)
        # "No A or B" has one negator, and lacks both. "No A or no B" has two, and lacks either.
        both_denied = both_denied and not between & (en.NEGATORS - {"nor"})
        if last and (("or" in between and not both_denied) or (rival and not denied)):
            groups[-1].append(part)
        else:
            groups.append([part])
    return AllOf(tuple(g[0].condition if len(g) == 1 else AnyOf(tuple(p.condition for p in g)) for g in groups))
