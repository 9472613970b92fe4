"""Check what a chat model concludes against the results and passages that it was shown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from sqlglot import exp, parse_one

from tallyhop.agent.calls import Conclusion, Findings, Outcome
from tallyhop.core.answer import Value
from tallyhop.core.data import Hit
from tallyhop.core.quantities import find_quantities
from tallyhop.core.results import Place
from tallyhop.core.text import content_stems, phrase_key, sentences

HANDLES = re.compile(r" ?\[([rp]\d+(?:, ?[rp]\d+)*)\]")
_DIGITS = re.compile(r"\d+(?:\.\d+)?")
_MOST_CELLS = 20_000
_CONSTANTS = (0, 1, 100)  # of a share or a rate


def handles_in(text: str) -> list[str]:
    return [handle.strip() for mark in HANDLES.findall(text) for handle in mark.split(",")]


def claims_of(line: str) -> list[str]:
    """The sentences of a line, each with the handles that follow it."""
    line = re.sub(rf"([.!?。])((?:{HANDLES.pattern})+)", r"\2\1", line)
    return [line[start:end] for start, end in sentences(line)]


def _numbers_in(text: str) -> set[float]:
    return {
        *(abs(each.amount) for each in find_quantities(text)),
        *map(float, _DIGITS.findall(re.sub(r"(?<=\d),(?=\d{3})", "", text))),
    }


def _cells(outcome: Outcome) -> Iterator[Value]:
    """All that a result says: its rows, their number, its members' names and its coverage."""
    if outcome.notes:
        yield from (outcome.notes.records, outcome.notes.read)
    if not (result := outcome.queried):
        return
    rows = result.executed.output.rows
    for row in rows[: outcome.offset + _MOST_CELLS // max(len(result.executed.names), 1)]:
        yield from (each for cell in row for each in (cell if isinstance(cell, list) else [cell]))
    yield len(rows)
    yield from result.executed.names
    yield from (row.name for row in (*result.rows[:200], *result.unsure[:200], *result.silent[:200]))
    yield from result.coverage.model_dump().values() if result.coverage else ()
    yield from [result.bounds.low, result.bounds.high] if result.bounds else ()


@dataclass(frozen=True, slots=True)
class Support:
    """The texts and numbers that some handles stand for."""

    text: str
    numbers: set[float]

    def has_figure(self, written: str, amount: float, is_share: bool) -> bool:
        """A figure may be rounded to the digits that it shows, and a share may be given in per cent."""
        digits = _DIGITS.search(written.replace(",", ""))
        shown = Decimal(digits[0]) if digits else Decimal(0)
        step = 10.0 ** int(shown.as_tuple().exponent) * abs(amount) / float(shown) if shown else 0
        numbers = (*self.numbers, *(100 * number for number in self.numbers if is_share))
        return any(abs(number - abs(amount)) <= step / 2 + 1e-9 for number in numbers)

    def has_words(self, words: str) -> bool:
        return f" {phrase_key(words)} " in f" {phrase_key(self.text)} " or (
            words.casefold() in self.text.casefold() != "" != words.strip() and not words.isascii()
        )


def support_of(findings: Findings, handles: Iterable[str], question: str = "") -> Support:
    values: list[Value] = [question]
    for handle in handles:
        if hit := findings.passages.get(handle):
            values += [hit.passage.titled]
        elif outcome := findings.results.get(handle):
            values += _cells(outcome)
    texts = [value for value in values if isinstance(value, str)]
    numbers = {abs(float(value)) for value in values if isinstance(value, int | float) and not isinstance(value, bool)}
    return Support(" | ".join(texts), numbers.union(*(_numbers_in(text) for text in set(texts))))


def _conditions(findings: Findings, handles: Iterable[str]) -> str:
    """A sentence may repeat the limits that its query set, but not a number that the query only prints."""
    results = (outcome.queried for handle in handles if (outcome := findings.results.get(handle)))
    trees = (parse_one(result.executed.sql, "duckdb") for result in results if result)
    limits = (
        each
        for tree in trees
        for each in tree.find_all(exp.Literal)
        if each.parent and not isinstance(each.parent, exp.Alias | exp.Select)
    )
    return " ".join(each.name for each in limits)


def unsupported(claim: str, findings: Findings, handles: Sequence[str], question: str) -> str:
    """A figure in a sentence that nothing which it cites has. Empty if there is none."""
    said = re.sub(r"^\W*\d{1,2}[.)] ", "", HANDLES.sub("", claim))
    support = support_of(findings, handles, f"{question} {_conditions(findings, handles)}")
    rest = said
    for each in find_quantities(said):
        written, rest = (
            said[each.start : each.end],
            rest[: each.start] + " " * (each.end - each.start) + rest[each.end :],
        )
        is_idiom = written.lower() in ("one", "first", "second", "a second") and not each.unit
        if not (is_idiom or support.has_figure(written, each.amount, each.unit == "%") or support.has_words(written)):
            return written
    return next(
        (
            digits
            for digits in _DIGITS.findall(rest)
            if float(digits) not in support.numbers and digits not in support.text
        ),
        "",
    )


def made_up(findings: Findings, question: str) -> dict[str, str]:
    """By handle: a number that a result's query merely states, where no earlier result or passage has it."""
    found: dict[str, str] = {}
    sound: list[str] = []
    for handle, outcome in findings.results.items():
        known = support_of(findings, [*sound, *findings.passages], question)
        if outcome.queried and (figure := _stated_in(outcome.queried.executed.sql, known)):
            found[handle] = figure
        else:
            sound.append(handle)
    return found


def _stated_in(sql: str, known: Support) -> str:
    for select in parse_one(sql, "duckdb").find_all(exp.Select, exp.Values):
        for shown in (
            each for each in select.expressions if not each.find(exp.Column, exp.Star, exp.Count, exp.Window)
        ):
            for literal in (each for each in shown.find_all(exp.Literal) if _DIGITS.fullmatch(each.name)):
                is_rounding = isinstance(literal.parent, exp.Round) and literal.arg_key == "decimals"
                is_factor = float(literal.name) in _CONSTANTS and (
                    shown.unalias() is not literal or select.parent is not None
                )
                if not (is_rounding or is_factor or float(literal.name) in known.numbers):
                    return str(literal.name)
    return ""


def value_of(conclusion: Conclusion, findings: Findings, handles: Sequence[str]) -> Value:
    """The model's short answer, if what it cites has it. A number is the result's own, not the model's rounding."""
    value, support = conclusion.value, support_of(findings, handles)
    if isinstance(value, str) and value.strip(" .").lower() in ("yes", "no", "true", "false"):
        value = value.strip(" .").lower() in ("yes", "true")
    if value is None or isinstance(value, bool):
        return value if handles else None
    if isinstance(value, str):
        return value if phrase_key(value) and (support.has_words(value) or _is_figure(value, support)) else None
    written = f"{value:.15g}"
    if not support.has_figure(written, value, is_share=False):
        return None
    nearest = min(support.numbers, key=lambda number: abs(number - abs(value)))
    return (int(nearest) if nearest.is_integer() else nearest) * (-1 if value < 0 else 1)


def _is_figure(text: str, support: Support) -> bool:
    found = find_quantities(text)
    return (
        len(found) == 1
        and text[found[0].start : found[0].end] == text.strip()
        and support.has_figure(text, found[0].amount, found[0].unit == "%")
    )


def quote_in(hit: Hit, claim: str, value: Value) -> Place:
    """Code cuts the quote: the passage's sentence that has the most of what is claimed."""
    passage, wanted = hit.passage, set(content_stems(HANDLES.sub("", claim)))
    sought = phrase_key(str(value)) if value is not None and not isinstance(value, bool) else ""

    def merit(span: tuple[int, int]) -> tuple[bool, int]:
        text = passage.text[span[0] : span[1]]
        return bool(sought) and sought in phrase_key(text) and sought in phrase_key(claim), len(
            wanted.intersection(content_stems(text))
        )

    return Place.within(passage, *max(sentences(passage.text) or [(0, len(passage.text))], key=merit))
