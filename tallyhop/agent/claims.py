"""Keep only the written sentences that their numbered citations support."""

import re
from collections.abc import Sequence

from tallyhop.core.quantities import find_quantities
from tallyhop.core.text import identifiers, phrase_key, proper_names, sentences, words
from tallyhop.ingest.language import language_of

MARK = re.compile(r" ?\[(\d+(?:, ?\d+)*)\]")
_COURTESY_WORDS = 6  # a line this short with no name or figure, such as a greeting, claims nothing


def marked(text: str) -> list[int]:
    return [int(n) for mark in MARK.findall(text) for n in mark.split(",")]


def claims_in(text: str) -> list[str]:
    """The sentences of a reply, each with the marks that follow it."""
    text = re.sub(r"([.!?。])((?: ?\[\d+(?:, ?\d+)*\])+)", r"\2\1", text)
    return [line[start:end] for line in text.split("\n") for start, end in sentences(line)]


def _unsupported(claim: str, support: str, question: str, capitals_are_names: bool) -> str | None:
    """A name or figure in the claim that its sources do not have."""
    known = f" {phrase_key(support)} {phrase_key(question)} "
    sourced = find_quantities(support)
    for quantity in find_quantities(claim):
        written = claim[quantity.start : quantity.end]
        agrees = any(
            q.base == quantity.base or (q.amount == quantity.amount and not (q.unit and quantity.unit)) for q in sourced
        )
        is_pronoun = not quantity.unit and written.lower() == "one"
        if (
            not agrees
            and not is_pronoun
            and (quantity.unit or f" {phrase_key(written)} " not in f" {phrase_key(support)} ")
        ):
            return written
    names = [claim[start:end] for start, end in proper_names(claim) if start or " " in claim[start:end]]
    for name in [*(names if capitals_are_names else ()), *(code[0] for code in identifiers(claim))]:
        if any(f" {word}" not in known for word in words(name)[claim.startswith(name) :] if word != "i"):
            return name
    return None


def verify_synthesis(text: str, question: str, support: Sequence[str]) -> tuple[str, list[str]]:
    """The text without the sentences whose citations are missing or do not support their names and figures."""
    lines, removed = [], []
    is_german = language_of(text) == "de"  # every noun has a capital, so only figures and codes can be checked
    for line in text.split("\n"):
        kept = []
        for claim in claims_in(line):
            numbers, bare = marked(claim), MARK.sub("", claim).lstrip("-*• ")
            if any(not 0 < n <= len(support) for n in numbers):
                removed.append("it cited a source that does not exist")
            elif missing := _unsupported(bare, " ".join(support[n - 1] for n in numbers), question, not is_german):
                removed.append(f'its citation does not support "{missing}"' if numbers else "it had no citation")
            elif not numbers and (len(bare.split()) > _COURTESY_WORDS or not bare.endswith((",", ":", "!"))):
                removed.append("it had no citation")
            else:
                kept.append(claim)
        if kept or not line.strip():
            lines.append(" ".join(kept))
    verified = "\n".join(lines).strip()
    return (verified if marked(verified) else ""), [
        f"A sentence that the model wrote was removed: {why}." for why in removed
    ]
