"""A DuckDB in memory for one query. Once its tables are loaded, it can reach no file, and its settings are locked."""

import asyncio
import json
import re
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import duckdb
from sqlglot import exp

from tallyhop.core.errors import InputError
from tallyhop.core.text import clip
from tallyhop.query.tree import sql_of

MOST_MEMORY = "2GB"
MOST_CELLS = 20_000_000  # of a result; as Python's objects, so many take about as much memory again
_GRACE = 2.0  # seconds; what was read before the time ran out is still counted
_PAGE = 10_000
_SETTINGS: dict[str, Any] = {
    "threads": 1,  # more would let the order of rows, and so the pages, differ from run to run
    "memory_limit": MOST_MEMORY,
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_MACROS = {
    "version_number": r"""(v) AS list_sum(list_transform(
        string_split(nullif(regexp_extract(v, '^v?(\d{1,3}(\.\d{1,3}){0,2})$', 1), ''), '.'),
        lambda part, place: part::BIGINT * (1000 ** (3 - place))::BIGINT
    ))""",
}


class TooCostly(InputError):  # noqa: N818
    """The query met its limit of time or of memory."""


@dataclass(frozen=True, slots=True)
class Fetched:
    rows: list[tuple[Any, ...]]
    types: list[str]


class Database:
    def __init__(self, seconds_left: Callable[[], float], max_seconds: float) -> None:
        self._connection = duckdb.connect(config=_SETTINGS)
        self._seconds_left, self._max_seconds = seconds_left, max_seconds
        self._lock = threading.Lock()
        self._macros = dict(_MACROS)

    async def load(self, sql: str) -> None:
        """Run a statement of our own, which may read the store's files."""
        await asyncio.to_thread(self._run, sql, (), (duckdb.IOException, duckdb.InvalidInputException))

    def seal(self) -> None:
        """To be called before any of a query is run."""
        self._connection.execute("SET enable_external_access = false; SET lock_configuration = true")

    def close(self) -> None:
        """A statement that a cancelled question left running is stopped first."""
        while not self._lock.acquire(timeout=0.05):
            self._connection.interrupt()
        self._connection.close()
        self._lock.release()

    def deadline(self) -> float:
        """For work that starts now, on the clock of `time.monotonic`."""
        return time.monotonic() + max(self._seconds_left(), min(_GRACE, max(self._max_seconds, 0.5)))

    def too_slow(self) -> TooCostly:
        return TooCostly(
            f"The query was stopped at the limit of {self._max_seconds:g} seconds; --max-seconds raises it."
        )

    async def rows(self, query: exp.Expr) -> list[tuple[Any, ...]]:
        return (await self.run(sql_of(query))).rows

    async def run(self, sql: str, lists: Sequence[Sequence[object]] = ()) -> Fetched:
        """Each list is given as a parameter, in JSON, which DuckDB takes far faster than Python's own lists."""
        return await asyncio.to_thread(self._run, sql, lists)

    def _run(self, sql: str, lists: Sequence[Sequence[object]], raised: tuple[type[Exception], ...] = ()) -> Fetched:
        deadline = self.deadline()
        timer = threading.Timer(min(deadline - time.monotonic(), threading.TIMEOUT_MAX), self._connection.interrupt)
        with self._lock:
            timer.start()
            try:
                for name in [name for name in self._macros if f"{name}(" in sql.lower()]:
                    self._connection.execute(f"CREATE MACRO {name}{self._macros.pop(name)}")
                self._connection.execute(sql, [json.dumps(each, default=str) for each in lists])
                return self._fetched(deadline)
            except raised:
                raise
            except duckdb.InterruptException:
                raise self.too_slow() from None
            except duckdb.OutOfMemoryException:
                raise TooCostly(
                    f"The query needs more than its {MOST_MEMORY} of memory. Narrow it, or group it."
                ) from None
            except duckdb.Error as error:
                if time.monotonic() >= deadline:
                    raise self.too_slow() from None
                raise InputError(f"The query cannot be run: {_reason(error)}") from None
            finally:
                timer.cancel()

    def _fetched(self, deadline: float) -> Fetched:
        fetched = Fetched([], [str(each[1]) for each in self._connection.description or ()])
        while page := self._connection.fetchmany(_PAGE):
            fetched.rows.extend(page)
            if len(fetched.rows) * len(fetched.types) > MOST_CELLS:
                raise TooCostly(f"The result has more than {MOST_CELLS:,} cells. Narrow it, or group it.")
            if time.monotonic() > deadline:
                raise self.too_slow()
        return fetched


def _reason(error: duckdb.Error) -> str:
    """Without the statement, which is the rewritten one, or the list of every overload."""
    said = re.split(r"\n\s*(?:LINE \d|Candidate|Stack Trace)", str(error))[0]
    return clip(re.sub(r"^[\w ]+ Error: |#(?:text|number|given)\b", "", " ".join(said.split())), 400)
