"""An answer as server-sent events: a `step` for each step, then `answer`, or `error` if the run fails."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import Response
from fastapi.sse import format_sse_event
from starlette.types import Receive, Scope, Send

from tallyhop.core.answer import Answer, Step
from tallyhop.interfaces.http.failures import describe
from tallyhop.interfaces.http.leaving import ClientLeft, while_connected

EVENT_STREAM = "text/event-stream"
_QUIET_SECONDS = 15  # proxies close a connection that says nothing for a minute or so
_HEADERS = [(b"content-type", b"text/event-stream; charset=utf-8"), (b"x-accel-buffering", b"no")]


class AnswerEvents(Response):
    """The response starts with the first event, so that a bad question still gets an ordinary error and status.

    sse-starlette and FastAPI's own streams send their 200 before any event.
    """

    def __init__(self, ask: Callable[[Callable[[Step], None]], Coroutine[Any, Any, Answer]]) -> None:
        super().__init__()
        self._ask, self._has_started = ask, False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientLeft):
            await while_connected(receive, self._stream(send))

    async def _stream(self, send: Send) -> None:
        steps: asyncio.Queue[Step | None] = asyncio.Queue()
        run = asyncio.create_task(self._ask(steps.put_nowait))
        run.add_done_callback(lambda _: steps.put_nowait(None))
        try:
            while step := await self._next(steps, send):
                await self._write(send, _event("step", step.model_dump(mode="json")))
            last = _event("answer", run.result().model_dump(mode="json"))
        except Exception as error:
            if not self._has_started:
                raise
            last = _event("error", {"detail": describe(error)[1]})
        finally:
            run.cancel()
            await asyncio.wait((run,))
        await self._write(send, last, more=False)

    async def _next(self, steps: asyncio.Queue[Step | None], send: Send) -> Step | None:
        while True:
            try:
                async with asyncio.timeout(_QUIET_SECONDS):
                    return await steps.get()
            except TimeoutError:
                await self._write(send, format_sse_event(comment="working"))

    async def _write(self, send: Send, event: bytes, more: bool = True) -> None:
        if not self._has_started:
            self._has_started = True
            await send({"type": "http.response.start", "status": 200, "headers": list(_HEADERS)})
        await send({"type": "http.response.body", "body": event, "more_body": more})


def _event(name: str, data: object) -> bytes:
    """ASCII JSON has no character that any client takes for the end of a line."""
    return format_sse_event(event=name, data_str=json.dumps(data))
