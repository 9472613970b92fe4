"""Small words that change what a condition means. They are no content, so no reading would catch them."""

from collections.abc import Sequence
from itertools import pairwise

from tallyhop.core import english as en
from tallyhop.core.quantities import Quantity
from tallyhop.core.question import Words
from tallyhop.core.text import STOPWORDS
from tallyhop.planning.grammar.bounds import Bound
from tallyhop.planning.grammar.connectives import Part
from tallyhop.planning.plan import AllOf, FieldTest, Negated, leaves

_REACH = 4  # words, as in "have Ann as their only author"


def heed_only(words: Words, parts: Sequence[Part], markers: Sequence[int]) -> list[str]:
    """ "Carry only salt" also says that the list has nothing else. Gives a doubt where that cannot be tested."""
    listed = [part for part in parts if part.is_list and all(isinstance(x, FieldTest) for x in leaves(part.condition))]
    near = [i for i in markers for part in listed if part.at.start - _REACH <= i < part.at.stop + _REACH]
    if not near:
        return []
    if len(listed) == 1 and isinstance(test := listed[0].condition, FieldTest):
        listed[0].condition = AllOf((test, FieldTest(test.key, "=", Quantity(1, ""), "length")))
        return []
    return [f'"{words[near[0]].text}" was not used, so these may also have others.']


def end_denial(words: Words, parts: list[Part]) -> list[str]:
    """One "not" covers a list of conditions, but stops at a new verb. Gives a doubt where it may do either."""
    doubts = []
    for first, second in pairwise([part for part in parts if isinstance(part.condition, Negated)]):
        between = {words.low(i) for i in range(first.at.stop, second.at.start)}
        if words.low(first.at.start - 1) == "both" and isinstance(first.condition, Negated):
            assert isinstance(second.condition, Negated)
            first.condition = Negated(AllOf((first.condition.of, second.condition.of)))
            parts.remove(second)
            continue
        if between & (en.NEGATORS | {"and", "or", ","}):
            continue
        if between & (en.AUXILIARIES | en.MAIN_VERBS | en.MOVING) and isinstance(second.condition, Negated):
            second.condition = second.condition.of
        else:
            doubts.append(f'I took both "{words.say(first.at)}" and "{words.say(second.at)}" to be denied.')
    return doubts


def unheeded(
    words: Words, within: range, parts: Sequence[Part], bounds: Sequence[Bound], is_comparison: bool
) -> list[str]:
    """A doubt for each such word that is left when the conditions have been read."""
    bare = [part for part in parts if part.is_bare]
    exact = {bound.at.start for bound in bounds if bound.limits[0][0] == "="}
    doubts = [f'"{words.say(part.at)}" was not used.' for part in bare if _is_no_test(words, part, parts, bare)]
    for i in words.free(within):
        low = words.low(i)
        is_relation = low == "same" or (low == "than" and words.low(i - 1) not in ("other", "rather"))
        if (is_relation and not is_comparison) or (low in en.ROUGHLY and i + 1 in exact):
            doubts.append(f'"{words[i].text}" was not used.')
    return doubts


def _is_no_test(words: Words, part: Part, parts: Sequence[Part], bare: Sequence[Part]) -> bool:
    """A field that is named with no value may be a second thing asked for: "by port and cargo", "for each port"."""
    start = part.at.start
    if words.low(start - 1) in en.DISTRIBUTIVE | en.ADDING:
        return True
    end = start + 1 + (words.low(start + 1) not in STOPWORDS)
    opened = max((other.at.stop for other in parts if other not in bare and other.at.stop <= start), default=0)
    is_had = any(words.low(i) in en.POSSESSING for i in range(max(opened, start - 2 * _REACH), start))
    return not is_had and not {words.low(start - 1), words.low(end)}.isdisjoint(("and", "or"))
