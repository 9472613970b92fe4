"""Answer many questions into one file."""

import json
from collections.abc import Sequence
from pathlib import Path

from tallyhop.collection import Collection
from tallyhop.core.answer import Answer
from tallyhop.core.errors import InputError
from tallyhop.interfaces.questions import Question


def answer_all(collection: Collection, questions: Sequence[Question], out: Path) -> None:
    """A question that cannot be asked is recorded as unclear. A store or model that fails stops the run."""
    collection.search("check", "keyword", 1)  # a bad store, scope or embedder shows before the file is emptied
    with out.open("w", encoding="utf-8") as file:
        for done, question in enumerate(questions):
            collection.progress("Answering", done, len(questions))
            try:
                answer = collection.ask(question.question)
            except InputError as error:
                answer = Answer(question=question.question, status="unclear", text=str(error))
            file.write(json.dumps({"id": question.id, **answer.model_dump()}) + "\n")
            file.flush()
    collection.progress("Answering", len(questions), len(questions))
