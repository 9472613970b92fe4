"""Results as text for a model: cited, within a number of tokens, and honest about what was left out."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from tallyhop.core.answer import Answer, Citation, Evidence
from tallyhop.core.catalog import CatalogSummary, FieldSummary
from tallyhop.core.data import DESCRIBED
from tallyhop.core.errors import InputError
from tallyhop.core.quantities import show_value
from tallyhop.core.text import clip
from tallyhop.core.tokens import count_tokens, fits, truncate
from tallyhop.tools.texts import coverage_text, table_text

FEWEST_TOKENS = 50  # room for a status, a value and the note that the rest was cut
_CUT = " [cut short]"
_LONGEST_QUOTE = 300
_SURELY_OVER = 1_000_000  # characters
_NEEDED = ("value", "passages", "sections", "kinds", "skipped")


def check_cap(tokens: int) -> None:
    if not isinstance(tokens, int) or tokens < FEWEST_TOKENS:
        raise InputError(f"A tool's token cap must be a whole number, {FEWEST_TOKENS} or more.")


def capped(text: str, tokens: int) -> str:
    room = tokens
    while text and not fits(text, tokens):  # a cut can split a token in two, so check the whole again
        room -= count_tokens(_CUT)
        text = truncate(text.removesuffix(_CUT), room) + _CUT if room > 0 else ""
    return text


def _filled(head: str, lines: Sequence[str], tokens: int, noun: str) -> str:
    """The head, then as many whole lines as fit, then how many did not."""
    room = tokens - count_tokens(f"{head}\n({len(lines):,} more {noun} left out)")
    kept: list[str] = []
    for line in lines:
        if (room := room - count_tokens(line) - 1) < 0:
            kept.append(f"({len(lines) - len(kept):,} more {noun} left out)")
            break
        kept.append(line)
    return capped("\n".join([head, *kept]), tokens)


def _line(text: object, length: int) -> str:
    """A document's line breaks must not let it pass for a line of ours."""
    return clip(" ".join(str(text).split()), length)


def _place(at: Citation | Evidence) -> str:
    parts = (at.source, at.page and f"page {at.page}", at.record not in at.source and at.record)
    place = _line(", ".join(str(part) for part in parts if part), 160)
    return f"{place} ({DESCRIBED})" if (at.section or "").endswith(DESCRIBED) else place


def _head(answer: Answer, tokens: int, *more: str) -> list[str]:
    """What decides whether an answer can be trusted comes first, so that it is the last to be cut."""
    facts = [f"Status: {answer.status}."]
    if answer.value is not None:
        facts.append(f"Value: {_line(show_value(answer.value, answer.unit or ''), 200)}.")
    if answer.coverage and answer.coverage.total > 1:
        facts.append(coverage_text(answer.coverage))
    notes = [*(f"Warning: {_line(warning, 300)}" for warning in answer.warnings), *more]
    return [" ".join(facts), capped("\n".join(filter(None, notes)), tokens // 4)]


def _quotes(citations: Sequence[Citation]) -> list[str]:
    return [f'[{c.n}] {_place(c)}: "{_line(c.quote, _LONGEST_QUOTE)}"' for c in citations]


def rows_text(answer: Answer, offset: int, tokens: int) -> str:
    assert answer.table
    parts, marks = _head(answer, tokens), ["".join(f"[{n}]" for n in own[:3]) for own in answer.table.citations]
    parts.append(table_text(answer.table, offset, (tokens - count_tokens("\n".join(parts))) * 3 // 4, marks))
    return _filled("\n".join(filter(None, parts)), _quotes(answer.citations), tokens, "quotes")


def document_text(sections: Sequence[str], passages: Sequence[Evidence], offset: int, left: int, tokens: int) -> str:
    titles = "; ".join(_line(section.rpartition(" > ")[2], 80) for section in sections)
    lines = [capped(f"Sections: {titles}", tokens // 4)] if len(sections) > 1 else []
    room, shown = tokens - count_tokens("".join(lines)) - 20, 0
    for passage in passages:
        line = f"{_place(passage)}: {' '.join(passage.text.split())}"
        if shown and count_tokens(line) >= room:
            break
        lines.append(capped(line, room))
        room, shown = room - count_tokens(line) - 1, shown + 1
    lines += [f"({left - shown:,} more passages; give offset {offset + shown} for the next)"] if shown < left else []
    return capped("\n".join(lines) or "There is no more text.", tokens)


def trimmed(result: dict[str, Any], tokens: int) -> dict[str, Any]:
    """A result's JSON within a cap, with `"cut": true` if its longest lists and texts had to be halved."""
    result = (
        {**result, **{key: [] for key in ("steps", "evidence") if key in result}} if _size(result) > tokens else result
    )
    while _size(result) > tokens and (parts := [part for part in _parts(result) if len(part[0][part[1]]) > part[2]]):
        holder, key, _ = max(
            parts, key=lambda part: len(json.dumps(part[0][part[1]])) * (4 if isinstance(part[0][part[1]], list) else 1)
        )
        holder[key], result["cut"] = holder[key][: len(holder[key]) // 2], True
    if _size(result) > tokens:
        return {key: value for key, value in result.items() if value not in ([], None) or key in _NEEDED}
    return result


def _size(result: object) -> int:
    text = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
    return count_tokens(text) if len(text) < _SURELY_OVER else len(text)


def _parts(value: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, int]]:
    """Each list and text that may be shortened, with the length below which it is not."""
    for key, inner in value.items():
        if isinstance(inner, dict):
            yield from _parts(inner)
        elif isinstance(inner, list) or (isinstance(inner, str) and key not in ("status", "operation")):
            yield value, key, 0 if isinstance(inner, list) else 20


def answer_text(answer: Answer, tokens: int) -> str:
    understood = answer.understood_as and f"Understood as: {_line(answer.understood_as, 400)}"
    parts = _head(answer, tokens, understood, f"SQL: {_line(answer.sql, 600)}" if answer.sql else "")
    room = tokens - count_tokens("\n".join(parts))
    parts.append(capped(answer.text, room * 2 // 3 if answer.citations else room - 1))
    return _filled("\n".join(filter(None, parts)), _quotes(answer.citations), tokens, "quotes")


def passages_text(found: Sequence[Evidence], tokens: int) -> str:
    if not found:
        return "No passage matches."
    each = max((tokens - 25) // len(found) - 1, 30)
    lines = [capped(f"[{n}] {_place(hit)}: {' '.join(hit.text.split())}", each) for n, hit in enumerate(found, 1)]
    return _filled("The nearest passages, best first:", lines, tokens, "passages")


def catalog_text(catalog: CatalogSummary, tokens: int) -> str:
    lines = [
        f"Kind {_line(kind.name, 60)}: {kind.count} records, such as {_line('; '.join(kind.examples[:3]), 160)}"
        for kind in catalog.kinds
    ]
    lines += [f"Field of {_line(kind.name, 60)}: {_field(field)}" for kind in catalog.kinds for field in kind.fields]
    lines += [f"Not read: {_line(each.source, 120)} ({_line(each.reason, 120)})" for each in catalog.skipped]
    return _filled(f"{catalog.records} records in {catalog.files} files.", lines, tokens, "lines")


def _field(field: FieldSummary) -> str:
    unit = f" in {field.unit}" if field.unit else ""
    values = f", such as {_line('; '.join(field.values[:4]), 120)}" if field.values else ""
    target = f", refers to {_line(field.refers_to, 60)}" if field.refers_to else ""
    return f"{_line(field.name, 60)} ({field.type}{unit}, in {field.count}{target}){values}"
