"""One writer at a time, on a server with no transactions and no compare-and-swap."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from tallyhop.core.errors import StoreError
from tallyhop.store.weaviate.remote import Remote

_NOTE = "lease"
SETTLE_SECONDS = 0.5  # longer than a rival's look at a free lease and its claim take together
BEAT_SECONDS = 2.0
DEAD_SECONDS = 15.0  # a lease that has not changed for this long belongs to a process that died


@asynccontextmanager
async def lease(remote: Remote) -> AsyncIterator[Callable[[], Awaitable[None]]]:
    """Hold the lease, and give a check that it is still held. No two machines' clocks are compared."""
    me = secrets.token_hex(8)

    async def holder() -> str:
        return (await remote.recall([_NOTE])).get(_NOTE, "")

    async def claim() -> None:
        await remote.remember({_NOTE: f"{me} {time.monotonic()}"})

    async def check() -> None:
        if not (await holder()).startswith(me):
            raise StoreError("Another ingest took over the store while this one was stalled. Run the command again.")

    async def beat() -> None:
        while not released.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(released.wait(), BEAT_SECONDS)
            with suppress(StoreError):
                if not released.is_set():
                    await check()
                    await claim()

    seen, since = "", time.monotonic()
    while True:
        began = time.monotonic()
        if (current := await holder()) != seen:
            seen, since = current, began
        if not current or current.startswith(me) or began - since > DEAD_SECONDS:
            await claim()
            # Whoever claims last wins. Waiting out the time that a claim takes shows who that is.
            await asyncio.sleep(max(SETTLE_SECONDS, 2 * (time.monotonic() - began)))
            if (await holder()).startswith(me):
                break
        await asyncio.sleep(SETTLE_SECONDS)
    released = asyncio.Event()
    beating = asyncio.create_task(beat())
    try:
        yield check
    finally:
        released.set()
        await beating
        with suppress(StoreError):
            await check()
            await remote.remember({_NOTE: ""})
