"""Write out "What about 2022?" after a question about a figure."""

import re
from collections.abc import Sequence

from tallyhop.planning.figures.expressions import without_marks
from tallyhop.planning.figures.mentions import WHEN, WHO, mark
from tallyhop.planning.turn import Turn
from tallyhop.reading.accounting import has_measure, key_of
from tallyhop.reading.reports import Report

_ELLIPSIS = re.compile(r"(?i)(?:(?:and )?(?:what|how) about|and|same for) (?!(?:what|who|how|why|which|when|where)\b)")


def written_out(question: str, earlier: Turn, reports: Sequence[Report]) -> str:
    """The question before, with the organisation, period or measure that is now given. Empty if this is no such."""
    opener = _ELLIPSIS.match(question)
    if not opener or not reports or earlier["kind"] or earlier["is_search"]:
        return ""
    new, old = mark(question[opener.end() :], reports), mark(earlier["question"], reports)
    if key := key_of(without_marks(new.text)):
        kept = [m[0] for sort, own in ((WHO, new.who), (WHEN, new.when)) if not own for m in sort.finditer(old.text)]
        is_figure = has_measure(key) or not re.search(r"\b[A-Z][a-z]", new.text)
        return f"{new.spelled(new.text).rstrip('?. ')} {old.spelled(' '.join(kept))}?" if kept and is_figure else ""
    text = old.text
    for sort in (WHO, WHEN):
        if given := new.spelled(" and ".join(m[0] for m in sort.finditer(new.text))):
            if len(sort.findall(text)) > 1:
                return ""
            text = sort.sub(lambda _: given, text) if sort.search(text) else f"{text.rstrip('?. ')} {given}?"
    return old.spelled(text) if text != old.text else ""
