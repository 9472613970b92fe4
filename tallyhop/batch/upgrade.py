"""The migration of a journal from format 1, whose answers have in their wording what format 2 has as codes."""

import re
import sqlite3
from typing import cast, get_args

from tallyhop.core.answer import Answer, Code, Notice, Operation

_CODES: dict[str, Code] = {
    "This question failed": "failed",
    "add --model": "model_hint",
    " did not answer (": "model_silent",
}
_NOT_STATED = re.compile(r"Not stated for .*?\.(?= Unsure| \d[\d,]* \w+ not examined|$)", re.MULTILINE)


def upgrade_journal(db: sqlite3.Connection) -> None:
    db.execute("BEGIN EXCLUSIVE")
    with db:
        for key, data in db.execute("SELECT key, answer FROM answers").fetchall():
            answer = Answer.model_validate_json(data)
            answer.operation, answer.notices = _operation(answer), _notices(answer)
            db.execute("UPDATE answers SET answer = ? WHERE key = ?", [answer.model_dump_json(), key])
        db.execute("PRAGMA user_version = 2")


def _operation(answer: Answer) -> Operation | None:
    last = next((step.tool for step in reversed(answer.steps) if step.step == "compute"), "")
    if last == "group" and answer.understood_as.startswith("count"):
        return "tally"
    return cast("Operation", last) if last in get_args(Operation) else None


def _notices(answer: Answer) -> list[Notice]:
    notices = [
        Notice(code=next((code for words, code in _CODES.items() if words in text), "warning"), text=text)
        for text in answer.warnings
    ]
    if silent := _NOT_STATED.search(answer.text):
        notices.append(Notice(code="not_stated", text=silent[0]))
    if answer.status == "not_found":
        is_silent = answer.text.startswith(("The documents do not", "The passages found do not"))
        reason = answer.text.partition("\n")[0].partition(" Tried: ")[0]
        notices.append(Notice(code="not_said" if is_silent else "no_answer", text=reason))
    return notices
