"""The saved answers of a batch: a small SQLite file, so that a kill leaves each answer whole or absent."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tallyhop.batch.staleness import Corpus
from tallyhop.batch.upgrade import upgrade_journal
from tallyhop.core.answer import Answer
from tallyhop.core.data import digest_of
from tallyhop.core.errors import InputError, StoreError

FORMAT = 2
_SCHEMA = f"""
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, corpus TEXT, failed INTEGER, answer TEXT);
CREATE TABLE IF NOT EXISTS corpora (version TEXT PRIMARY KEY, corpus TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@dataclass(frozen=True, slots=True)
class Entry:
    answer: Answer
    corpus: str
    """The version of the documents that it was computed from."""
    failed: bool = False


class Journal:
    """Answers by question, for one setup. Those of other questions and setups stay in the file, untouched."""

    def __init__(self, connection: sqlite3.Connection, setup: str, is_kept: bool) -> None:
        self._db, self._setup, self.is_kept = connection, setup, is_kept

    def get(self, question: str) -> Entry | None:
        sql = "SELECT answer, corpus, failed FROM answers WHERE key = ?"
        row = self._db.execute(sql, [digest_of(self._setup, question)]).fetchone()
        return Entry(Answer.model_validate_json(row[0]), row[1], bool(row[2])) if row else None

    def put(self, question: str, entry: Entry) -> None:
        row = (digest_of(self._setup, question), entry.corpus, entry.failed, entry.answer.model_dump_json())
        self._db.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)", row)

    def clear(self) -> None:
        self._db.execute("DELETE FROM answers")

    def corpus(self, version: str) -> Corpus | None:
        row = self._db.execute("SELECT corpus FROM corpora WHERE version = ?", [version]).fetchone()
        return Corpus.model_validate_json(row[0]) if row else None

    def note_corpus(self, corpus: Corpus) -> None:
        self._db.execute("DELETE FROM corpora WHERE version NOT IN (SELECT corpus FROM answers)")
        self._db.execute("INSERT OR REPLACE INTO corpora VALUES (?, ?)", (corpus.version, corpus.model_dump_json()))


def journal_beside(out: Path, name: str) -> Path:
    """It is hidden, so that a sync of its folder passes it over."""
    return out.with_name(f".{name}.tallyhop")


@contextmanager
def open_journal(path: Path | None, setup: str) -> Iterator[Journal]:
    """Held by one run at a time. With no path, nothing outlasts the run."""
    try:
        with closing(sqlite3.connect(path or ":memory:", timeout=0, isolation_level=None)) as db:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            [version] = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise InputError(f"{path} was written by a newer Tallyhop. Upgrade, or delete it to start again.")
            if version == 1:
                upgrade_journal(db)
            db.executescript(_SCHEMA)
            yield Journal(db, setup, is_kept=path is not None)
    except sqlite3.Error as error:
        if "locked" in str(error):
            raise InputError(f"Another run is using {path}. Wait for it, or name another output.") from None
        remedy = "Check the disk and the folder, or delete that file to start again."
        raise StoreError(f"Answers cannot be kept in {path}: {error}. {remedy}") from None
