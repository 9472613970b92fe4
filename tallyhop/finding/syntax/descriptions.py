"""Noun phrases that stand for an unknown thing: "the owner of X", "X's supplier", "the team that runs X"."""

from dataclasses import dataclass

from tallyhop.core import english as en
from tallyhop.core.text import singular
from tallyhop.finding.syntax.parts import Parts, at, has_content, is_name, is_noun, is_participle, is_person, skip_nouns

_ARTICLES = ("the", "a", "an")
_RELATIVES = ("that", "which", "who", "whom")
_SERVING = ("for", "on", "at", "behind")  # as in "the buyer for X"
_DO = ("do", "does", "did")


@dataclass(frozen=True, slots=True)
class Description:
    start: int
    end: int
    question: Parts
    """What finds the thing."""


def innermost(parts: Parts) -> Description | None:
    """The description to look up first. One that leaves nothing more to ask is the question itself."""
    for i in reversed(range(len(parts))):
        found = _possessive(parts, i) or _with_article(parts, i)
        outside = parts[: found.start] + parts[found.end :] if found else []
        still_asks = not en.WH_WORDS.isdisjoint(outside) or not any(part in en.WH_WORDS for part in parts)
        if has_content(outside) and still_asks:
            return found
    return None


def _wh(noun: str) -> str:
    return "who" if is_person(noun) else "what"


def _possessive(parts: Parts, i: int) -> Description | None:
    if not is_name(parts[i]) or at(parts, i + 1) != "'s":
        return None
    if _with_article(parts[: i + 1], _article_before(parts, i)):  # in "the owner of X's car" the owner has the car
        return None
    start, end = i - (at(parts, i - 1) == "the"), skip_nouns(parts, i + 2, 3)
    person = next((n for n in range(i + 2, end) if is_person(parts[n])), None)
    if person is not None:
        end = person + 1
    elif at(parts, start - 1) in _DO and end > i + 3:  # the question's own verb follows
        end -= 1
    if end == i + 2 or at(parts, end) == "of":
        return None
    return Description(start, end, [_wh(parts[end - 1]), "is", *parts[i:end]])


def _article_before(parts: Parts, name: int) -> int:
    """Where "the owner of" starts, if a noun for a person leads up to the name."""
    of = next((i for i in (name - 1, name - 2) if at(parts, i) == "of" and is_person(at(parts, i - 1))), None)
    return name if of is None or of < 2 else of - 2


def _with_article(parts: Parts, i: int) -> Description | None:
    is_bare = is_person(parts[i]) and at(parts, i - 1) in en.AUXILIARIES  # "Is author of X ..."
    if parts[i] != "the" and not is_bare:
        return None
    first = i + (not is_bare)
    end = skip_nouns(parts, first + (is_name(at(parts, first)) and is_noun(at(parts, first + 1))))
    if end == first or singular(parts[end - 1]) in ("name", "time", "number", "same"):
        return None
    if at(parts, i - 2) in ("what", "who") and at(parts, i - 1) in ("is", "was") and i == 2 and "," in parts:
        return None
    noun, link = parts[first:end], at(parts, end)
    if link == "of":
        named = skip_nouns(parts, end + 1 + (at(parts, end + 1) == "the"), 2)
        # In "the home of the Swedish king" the name is an adjective, and "the town of X" is just X.
        is_adjective = named == end + 2 and at(parts, end + 1) == "the" and is_noun(at(parts, named + 1))
        is_whole = not (at(parts, named + 1) == "'s" and not is_person(noun[-1])) and not (
            is_adjective and at(parts, i - 1) not in _DO
        )
        if is_name(at(parts, named)) and is_whole and not (noun[-1] in en.NAMED_WITH_OF and parts[named][0] == "§"):
            return Description(i, named + 1, [_wh(noun[-1]), "is", "the", *parts[first : named + 1]])
    is_named = is_name(at(parts, end + 1)) and at(parts, end + 2) != "'s" and not is_bare
    if link in _SERVING and is_named and is_person(noun[-1]):
        return Description(i, end + 2, ["who", "is", *parts[i : end + 2]])
    if len(noun) > 1 and noun[-1].endswith("ing") and is_name(link) and at(parts, end + 1) != "'s" and not is_bare:
        return Description(i, end + 1, ["which", *noun[:-1], "is", noun[-1], link])  # "the team running X"
    return _relative(parts, i, noun, end)


def _relative(parts: Parts, start: int, noun: Parts, link: int) -> Description | None:
    """A noun with a clause. The question puts "which" and the noun where the clause has its gap."""
    word, asked = at(parts, link), ["which", *noun]
    if word in en.PREPOSITIONS and at(parts, link + 1) in ("which", "whom"):
        first, before, after = link + 2, list[str](), [word, *asked]
    elif word in ("where", "when"):
        first, before, after = link + 1, [], ["in", *asked]
    elif word == "whose":
        first, before, after = link + 1, [*asked, "'s"], []
    elif word in _RELATIVES or (is_name(word) and at(parts, link + 1) in ("is", "was", "are", "were", "has", "had")):
        first = link + (word in _RELATIVES)
        has_subject = is_name(at(parts, first)) or at(parts, first) in _ARTICLES
        before, after = ([], asked) if has_subject else (asked, [])
    elif (is_participle(word) and at(parts, link + 1) in en.PREPOSITIONS) and at(
        parts, start - 1
    ) not in en.AUXILIARIES:
        first, before, after = link, [*asked, "was"], []
    else:
        return None
    end = _end_of_clause(parts, start, first, has_gap_last=bool(after))
    clause = parts[first:end]
    asks_itself = at(parts, end) in en.WH_WORDS and (at(parts, end) != "when" or end == len(parts) - 1)
    if len(clause) < 2 or asks_itself:
        return None
    if after[:1] == ["in"] and clause[-1] in en.PREPOSITIONS:
        after = after[1:]
    return Description(start, end, [*before, *clause, *after])


def _is_verb(part: str) -> bool:
    return part in en.AUXILIARIES or is_participle(part)


def _end_of_clause(parts: Parts, start: int, first: int, has_gap_last: bool) -> int:
    """A clause runs to the next comma, unless the question's own verb is still to come after it."""
    stops = (i for i in range(first, len(parts)) if parts[i] in (",", "?", ".", ";") or parts[i] in en.WH_WORDS)
    stop = next(stops, len(parts))
    name = next((i for i in range(first, stop) if is_name(parts[i])), None)
    opener = next((part for part in reversed(parts[:start]) if part in en.AUXILIARIES), "")
    is_subject = not start or opener in _DO or at(parts, start - 1) in en.AUXILIARIES | {"when", "where"}
    if not is_subject:
        return stop
    if name is None:
        return stop - (opener in _DO or is_participle(at(parts, stop - 1)))
    end = name + 1
    if has_gap_last and not any(map(_is_verb, parts[first:name])):
        while at(parts, end) in en.AUXILIARIES | {"a"}:
            end += 1
        end += at(parts, end) not in en.PREPOSITIONS
        end += at(parts, end) in en.PREPOSITIONS and not _opens_phrase(at(parts, end + 1))
    while at(parts, end) in en.PREPOSITIONS and (is_name(at(parts, end + 1)) or at(parts, end + 1).isdigit()):
        end += 2
    return min(end, stop) if opener in _DO or any(map(_is_verb, parts[end:stop])) else stop


def _opens_phrase(part: str) -> bool:
    return part in _ARTICLES or is_name(part) or part.isdigit()
