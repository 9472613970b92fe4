"""Results as text for a model: cited, within a number of tokens, and honest about what was left out."""

from collections.abc import Sequence

from tallyhop.core.answer import Answer, Citation, Evidence
from tallyhop.core.catalog import CatalogSummary, FieldSummary
from tallyhop.core.errors import InputError
from tallyhop.core.quantities import show_value
from tallyhop.core.text import clip
from tallyhop.core.tokens import count_tokens, fits, truncate

FEWEST_TOKENS = 50  # room for a status, a value and the note that the rest was cut
_CUT = " [cut short]"
_LONGEST_QUOTE = 300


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
    return _line(", ".join(str(part) for part in parts if part), 160)


def answer_text(answer: Answer, tokens: int) -> str:
    """What decides whether an answer can be trusted comes first, so that it is the last to be cut."""
    facts = [f"Status: {answer.status}."]
    if answer.value is not None:
        facts.append(f"Value: {_line(show_value(answer.value, answer.unit or ''), 200)}.")
    if (c := answer.coverage) and c.total > 1:
        facts.append(
            f"Of {c.total} records: {c.matched} matched, {c.rejected} rejected, {c.not_stated} not stated, "
            f"{c.unsure} unsure."
        )
    notes = [f"Understood as: {_line(answer.understood_as, 400)}"] * bool(answer.understood_as)
    notes += [f"Warning: {_line(warning, 300)}" for warning in answer.warnings]
    parts = [" ".join(facts), capped("\n".join(notes), tokens // 4)]
    room = tokens - count_tokens("\n".join(parts))
    parts.append(capped(answer.text, room * 2 // 3 if answer.citations else room - 1))
    lines = [f'[{c.n}] {_place(c)}: "{_line(c.quote, _LONGEST_QUOTE)}"' for c in answer.citations]
    return _filled("\n".join(filter(None, parts)), lines, tokens, "quotes")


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
    return f"{_line(field.name, 60)} ({field.type}{unit}, in {field.count}){values}"
