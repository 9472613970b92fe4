"""Stop work that nobody is waiting for."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from fastapi import HTTPException
from starlette.types import Receive

T = TypeVar("T")
_CLIENT_LEFT = 499  # seen only in logs


async def while_connected(receive: Receive, work: Coroutine[Any, Any, T]) -> T:
    """Call it once the request's body has been read. The work has ended by the time that it returns or raises."""

    async def leaves() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    working, watching = asyncio.create_task(work), asyncio.create_task(leaves())
    try:
        await asyncio.wait((working, watching), return_when=asyncio.FIRST_COMPLETED)
    finally:
        watching.cancel()
        working.cancel()
        await asyncio.wait((working,))
    if working.cancelled():
        raise ClientLeft
    return working.result()


class ClientLeft(HTTPException):
    def __init__(self) -> None:
        super().__init__(_CLIENT_LEFT, "The client left.")
