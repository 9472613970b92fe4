"""Measure one answer against its case."""

from collections.abc import Sequence
from statistics import fmean

from tallyhop.batch.answering import has_failed
from tallyhop.core.answer import Answer, Evidence
from tallyhop.core.text import fold
from tallyhop.evaluation.cases import Case
from tallyhop.evaluation.matching import assign, converts_to, equals_number, members_f1, states, words_f1
from tallyhop.evaluation.tables import are_rows, tables_of, truth_as_rows

MEASURES = {
    "Answers": ("right", "sure", "misleading", "denied", "f1", "member_precision", "member_recall"),
    "Retrieval": ("recall5", "recall", "mrr"),
    "Citations": ("cited", "on_source", "quoted"),
    "Abstention": ("abstained", "declined"),
    "Cost": ("model_calls", "input_tokens", "output_tokens", "seconds"),
}
_SAME_MEMBERS = 0.9  # a count may differ in a name's spelling, but the right number of the wrong things is wrong


def is_right(case: Case, answer: Answer) -> bool:
    if has_failed(answer):
        return False
    if case.has_no_answer:
        return answer.status != "partial" and answer.value is None and not answer.items
    if case.rows is not None:
        return any(are_rows(table, case.rows, ordered=case.ordered) for table in tables_of(answer))
    if answer.value is None and answer.table and (rows := truth_as_rows(case)) and are_rows(answer.table.rows, rows):
        return True
    if case.number is not None:
        return equals_number(answer.value, case.number, case.tolerance) and (
            not case.members or members_f1(case.members, answer.items) >= _SAME_MEMBERS
        )
    if case.items is not None:
        return members_f1(case.items, answer.items) == 1
    if case.answers:
        return any(states(answer.value, truth) for truth in case.answers) or _is_converted(case, answer)
    labels = list(case.groups or case.cells or ())
    found = {labels[n]: item.value for n, item in assign([[label] for label in labels], answer.items).items()}
    if case.groups:  # a group that the truth lacks is wrong, unless it is empty
        has_extra = sum(bool(item.value) for item in answer.items) > len(labels)
        return not has_extra and all(equals_number(found.get(label), truth) for label, truth in case.groups.items())
    return all(states(found.get(label), truth) for label, truth in (case.cells or {}).items())


def _is_converted(case: Case, answer: Answer) -> bool:
    return case.converts and any(converts_to(answer.value, answer.unit, truth) for truth in case.answers or ())


def names_source(wanted: str, source: str, record_id: str, record: str) -> bool:
    """An expected source is the end of a file's path, the end of a record's id, or a record's name."""
    for name in (source, record_id):
        if name.endswith(wanted) and not name.removesuffix(wanted)[-1:].isalnum():
            return True
    return fold(wanted) == fold(record)


def places_seen(answer: Answer) -> list[tuple[str, str, str]]:
    """The source, id and name of every record that was retrieved or quoted."""
    return [(e.source, e.record_id, e.record) for e in answer.evidence] + places_cited(answer)


def places_cited(answer: Answer) -> list[tuple[str, str, str]]:
    ids = {(e.source, e.record): e.record_id for e in reversed(answer.evidence)}
    members = {n: item.record_id for item in (*answer.items, *answer.unsure) for n in item.citations}
    return [(c.source, ids.get((c.source, c.record)) or members.get(c.n) or "", c.record) for c in answer.citations]


def measure(case: Case, answer: Answer) -> dict[str, float]:
    """Each measure that applies to this case. `quoted` needs the files, and is added apart."""
    right, is_answered = is_right(case, answer), answer.status == "answered"
    found: dict[str, float] = {
        "right": right,
        "sure": right and (is_answered or case.has_no_answer),
        "misleading": is_answered and not right,
        "denied": answer.status == "not_found" and not (right or case.has_no_answer),
    }
    if case.labels.get("needs") == "prose" and (true_members := case.members or case.items):
        listed = len(assign(true_members, answer.items))
        found["member_recall"] = listed / len(true_members)
        if answer.items:
            found["member_precision"] = listed / len(answer.items)
    if case.answers:
        found["f1"] = _is_converted(case, answer) or max(words_f1(answer.value, truth) for truth in case.answers)
    elif members := case.items or case.members:
        found["f1"] = members_f1(members, answer.items)
    if case.sources and not case.has_no_answer:
        found |= _retrieval(case.sources, answer)
    if answer.value or answer.items:
        found["cited"] = bool(answer.citations)
    if case.has_no_answer:
        found["abstained"] = answer.status == "not_found"
    else:
        found["declined"] = answer.status in ("not_found", "unclear")
    found |= {name: getattr(answer.usage, name) for name in MEASURES["Cost"]}
    return {name: float(value) for name, value in found.items()}


def _retrieval(sources: Sequence[str], answer: Answer) -> dict[str, float]:
    ranked: dict[str, Evidence] = {}
    for passage in answer.evidence:
        ranked.setdefault(passage.record_id, passage)
    ranks = [
        next((n for n, e in enumerate(ranked.values(), 1) if names_source(wanted, e.source, e.record_id, e.record)), 0)
        for wanted in sources
    ]
    seen = set(places_seen(answer))
    found = {
        "recall5": fmean(0 < rank <= 5 for rank in ranks),
        "recall": fmean(any(names_source(wanted, *place) for place in seen) for wanted in sources),
        "mrr": max(1 / rank if rank else 0 for rank in ranks),
    }
    if cited := places_cited(answer):
        found["on_source"] = fmean(any(names_source(wanted, *place) for wanted in sources) for place in cited)
    return found
