"""One question and its answer, as the next question of a thread sees them."""

from typing import NotRequired, TypedDict

from tallyhop.core.answer import Value


class Turn(TypedDict):
    """What a follow-up needs of the answer before it. Plain JSON, so that any checkpointer can keep it."""

    question: str
    """With what it took over from earlier turns written out."""
    is_search: bool
    """It was answered from passages, and not from records or figures."""
    kind: str
    record_ids: list[str]
    value: Value
    unsure: int
    among: list[str] | None
    """The records that the question was itself kept to."""
    sql: NotRequired[str]
    text: NotRequired[str]
