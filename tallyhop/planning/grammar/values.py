"""Decide which field some words are a value of, where several may have them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from tallyhop.core import english as en
from tallyhop.core import filters as f
from tallyhop.core.catalog import FieldInfo
from tallyhop.core.question import Words
from tallyhop.core.text import STOPWORDS, fold, is_plural, singular, stem, stems, words
from tallyhop.ingest.leads import LEAD
from tallyhop.ingest.marks import LISTED_UNDER
from tallyhop.planning.grammar.ground import Value
from tallyhop.planning.grammar.parse import Parse
from tallyhop.planning.grammar.vocabulary import HINTED, PARTLY, KindIndex, Naming
from tallyhop.planning.plan import Condition, FieldTest, NameHas

_CATEGORIES = 60  # a field with more values than this holds names rather than categories
_BORROWED = 0.9  # so that a record's own field wins over the same one of a record that it refers to

Held = Sequence[tuple[str, bool]]
"""The values of one field that have some words, and whether the words are all of each."""


@dataclass(frozen=True, slots=True)
class Choice:
    key: str
    naming: tuple[int, ...] = ()
    rivals: tuple[FieldInfo, ...] = ()
    """Other fields that have the same value, where nothing in the question tells them apart."""


def is_written_as_name(parse: Parse, at: range) -> bool:
    return any(map(parse.words.is_proper, at)) or at in parse.quotes


def choose_field(
    parse: Parse, index: KindIndex, value: Value, clause: Sequence[int], is_head: bool, claimed: set[int]
) -> Choice | None:
    """Part of a value counts only where something points to its field. `claimed` words name another value's."""
    question, at = parse.words, value.at
    namings = index.named_by(question, [i for i in clause if i not in at])
    named = {n.info.key: n for n in reversed(namings) if n.score >= PARTLY}
    proper = is_written_as_name(parse, at)
    scores = {
        key: _plausibility(question, index, key, held, at, proper, named.get(key), is_head)
        for key, held in value.options.items()
    }
    fields = index.kind.fields
    scores = {key: s * (_BORROWED if key in fields and fields[key].via else 1) for key, s in scores.items() if s}
    if not scores:
        return None
    # "Engineering" has the stem of "Engineer", but is the value only of a field that spells it so.
    spelled = [key for key in scores if _holds_whole(index, key, value.options[key], question.say(at))]
    if spelled:
        unlike = {key for key in scores if _holds_whole(index, key, value.options[key])} - {*spelled, *named}
        scores = {key: score for key, score in scores.items() if key not in unlike}
    best, *others = sorted(scores, key=lambda key: -scores[key])
    holders = [fields[key] for key in (best, *others) if _holds_whole(index, key, value.options[key])]
    if len(holders) < 2 or holders[0].key != best:
        return Choice(best, named[best].tokens if best in named else ())
    own = [n for n in namings if n.info in holders and n.score >= HINTED and not claimed.issuperset(n.tokens)]
    if pointed := _pointed_to(question, at, holders, own):
        return pointed
    if best in named:
        return Choice(best, named[best].tokens)
    return Choice(best, rivals=tuple(info for info in holders[1:] if not index.names_records(info)))


def _holds_whole(index: KindIndex, key: str, held: Held, spelling: str = "") -> bool:
    is_labelled = key[0] != "@" and not key.startswith((LEAD, LISTED_UNDER))
    wholes = (text for text, is_whole in held if is_whole)
    is_held = any(not spelling or singular(fold(text)) == singular(fold(spelling)) for text in wholes)
    return is_held and is_labelled and not index.kind.fields[key].via


def _pointed_to(question: Words, at: range, holders: Sequence[FieldInfo], namings: Sequence[Naming]) -> Choice | None:
    """The field that the words beside a value mean: "led by Ann", "high risk", or "to Hull" for a destination."""
    before = at.start - 1
    while question.low(before) in en.DETERMINERS:
        before -= 1
    link = question.low(before)
    if link in en.ROLES and question.low(before - 1) in ("and", "or") and question.low(before - 2) in en.ROLES:
        return None  # "to or from"
    for i in (before - 1 if link in en.LINKS else before, at.stop):
        if naming := next((n for n in namings if i in n.tokens), None):
            return Choice(naming.info.key, naming.tokens)
    implied = [info for info in holders if set(stems(info.key)) & set(map(stem, en.ROLES.get(link, ())))]
    return Choice(implied[0].key) if len(implied) == 1 else None


def condition_for(question: Words, at: range, info: FieldInfo | None, held: Held) -> Condition:
    """With no field, the words are looked for in the record's name."""
    if info is None:
        return NameHas(" ".join(question[i].low for i in at if question[i].is_word))
    whole = [text for text, is_whole in held if is_whole]
    if whole and info.key not in (LEAD, LISTED_UNDER) and not _also_inside(info, held):
        exact = [text for text in whole if fold(text) == fold(question.say(at))]
        return FieldTest(info.key, "is", tuple(exact or whole))
    kept = tuple(text for text, _ in held if not _denies(text, question[at.start].stem))
    return FieldTest(info.key, "is", kept) if info.complete else FieldTest(info.key, "~", question.say(at))


def narrower_values(question: Words, at: range, info: FieldInfo, held: Held) -> list[str]:
    """The values that "managers" may also mean, such as "Senior Manager", where a field has "Manager" too."""
    is_noun = is_plural(question.low(at[-1])) and not question.is_proper(at.start) and info.type == "text"
    if not is_noun or info.key.startswith((LEAD, LISTED_UNDER, "@")) or not any(whole for _, whole in held):
        return []
    return [text for text, is_whole in held if not is_whole and stems(text)[-1] == question[at[-1]].stem]


def _also_inside(info: FieldInfo, held: Held) -> bool:
    """In a list, "steel" is also meant by "steel (coated)" or "steel from scrap", but not by "mild steel"."""
    whole = fold(next(text for text, is_whole in held if is_whole))
    longer = [
        fold(text).removeprefix(whole).split()[:1]
        for text, is_whole in held
        if not is_whole and fold(text).startswith(whole)
    ]
    return info.type == "list" and any(rest and (rest[0] in STOPWORDS or rest[0][0] == "(") for rest in longer)


def _plausibility(
    question: Words, index: KindIndex, key: str, held: Held, at: range, proper: bool, naming: Naming | None,
    is_head: bool,
) -> float:  # fmt: skip
    """Only the order matters: a named field, a whole value, a descriptor, a heading, a name, then part of a value."""
    info = index.kind.fields.get(key)
    whole = any(is_whole for _, is_whole in held)
    is_a_state = question.is_a_state(at.start) and any(fold(text) == fold(question.say(at)) for text, _ in held)
    if not question.content(at) and not (
        whole and (naming or proper or is_a_state or (question.low(at.start) not in en.AUXILIARIES and len(at) > 1))
    ):
        return 0
    if info is None:  # words in names: "the three excavators"
        is_noun = is_head or question.low(at.start - 1) in en.DETERMINERS or is_plural(question.low(at[-1]))
        everyone = len(held) * 10 > index.kind.count * 9
        return (0.6 if proper or is_noun else 0) * (not everyone and not question.say(at).isdigit())
    if key == f.SECTION:
        return 0.7 * (whole and proper and len(at) > 1)
    if key == f.SOURCE and singular(question.low(at.start)) in index.kind.sorts:
        return 0.7
    if key[0] == "@":
        return 0.5 * (whole and ((key == f.FORMAT and proper) or len(at) > 1))
    share = info.count / index.kind.count
    uses = sum(info.values.get(text, 1) for text, _ in held) / index.kind.count
    if naming:
        return 1 + naming.score + 0.3 * whole + 0.1 * uses
    if not index.is_usual(key) or (question.say(at).isdigit() and not whole):
        return 0
    if whole:
        is_own_name = len(info.values) > 0.9 * info.count > _CATEGORIES
        return 0 if is_own_name and not proper else 0.8 + 0.3 * share + 0.1 * uses
    if not proper and len(at) == 1 and all(f"{question.low(at.start)}-" in fold(text) for text, _ in held):
        return 0  # "are open" is not "Open-air"
    if all(text.endswith(".") and text.count(" ") > 3 for text, _ in held):
        return 0  # a word in a sentence is no category
    if key in (LEAD, LISTED_UNDER) or key.startswith(LEAD):
        return 0.75 - 0.05 * (key == LEAD)
    if not proper and len(at) == 1 and all(_is_inside_a_name(question.low(at.start), text) for text, _ in held):
        return 0  # "the boats" are not those of the Tay Boat Company
    is_name = all(text.istitle() for text, _ in held) and len(held) <= 2 and len(info.values) > 5
    is_category = len(info.values) <= _CATEGORIES and share > 0.5 and len(info.values) * 2 < info.count
    is_unique = len(info.values) > 0.9 * info.count and info.type != "list"
    return (0.45 + 0.1 * share) * ((proper or is_name or is_category or is_head) and not is_unique)


def _is_inside_a_name(word: str, value: str) -> bool:
    """Whether a common noun merely occurs in a proper name, which goes by its first word or its last."""
    parts = words(value)
    return value.istitle() and stem(word) != stem(parts[-1]) and (word != parts[0] or is_plural(word))


def _denies(value: str, first_stem: str) -> bool:
    """Whether a value has the word only to negate it, as "non-stick" has "stick"."""
    parts = words(value)
    return any(stem(word) == first_stem and before in en.NEGATORS for before, word in pairwise(parts))
