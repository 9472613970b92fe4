"""Calls to a Weaviate server: retried under a deadline, and given up quickly if the server is gone."""

import asyncio
import os
import re
import time
from collections.abc import Callable
from typing import Any

import weaviate
from tenacity import AsyncRetrying, retry_if_exception, stop_after_delay, wait_random_exponential
from weaviate.classes.config import ConsistencyLevel
from weaviate.classes.init import AdditionalConfig, Timeout

from tallyhop.core.errors import StoreError, TallyhopError
from tallyhop.core.loops import PerLoop
from tallyhop.store.weaviate.address import Address

KEY_VARIABLE = "WEAVIATE_API_KEY"
HEADER_VARIABLE = "WEAVIATE_HEADER_"
_PATIENCE = 3  # seconds of silence after which the server is asked whether it is alive
_REFUSED = re.compile(r"\b40[13]\b|unauthenticated|unauthorized|forbidden|permission.denied|invalid api key", re.I)
_TRANSIENT = re.compile(
    r"\b(?:429|50[0234])\b|unavailable|time.?d? ?out|deadline|connect|replica|consistency|leader|broadcast|EOF|"
    r"not ready|try again|shard.{0,60}not found|schema.{0,30}version",
    re.IGNORECASE,
)


def vectorizer_headers() -> dict[str, str]:
    """A provider's own variable, such as OPENAI_API_KEY, is no consent to hand its key to a Weaviate server."""
    given = {name: value for name, value in os.environ.items() if name.startswith(HEADER_VARIABLE) and value}
    return {name.removeprefix(HEADER_VARIABLE).replace("_", "-"): value for name, value in given.items()}


class Rejected(Exception):  # noqa: N818
    """A request was not carried out in full. Objects have fixed ids, so it can be sent again."""


class Link:
    def __init__(self, address: Address, client: Any = None) -> None:
        self.address, self._given = address, client
        self._handle: tuple[Any, Any] = (None, None)
        self._clients: PerLoop[asyncio.Task[Any]] = PerLoop(lambda: asyncio.ensure_future(self._connect()))

    async def _connect(self) -> Any:
        address, key = self.address, os.environ.get(KEY_VARIABLE) or None
        seconds = address.settings.request_seconds
        shared: dict[str, Any] = {
            "auth_credentials": key,
            "headers": vectorizer_headers(),
            "skip_init_checks": True,  # they include a call to a package index
            "additional_config": AdditionalConfig(timeout=Timeout(init=_PATIENCE, query=seconds, insert=seconds)),
        }
        if address.is_cloud:
            client = weaviate.use_async_with_weaviate_cloud(address.host, **shared)
        else:
            grpc_host = address.settings.weaviate_grpc_host or address.host
            client = weaviate.use_async_with_custom(
                address.host, address.port, address.tls, grpc_host, address.grpc_port, address.tls, **shared
            )
        try:
            async with asyncio.timeout(2 * _PATIENCE):
                await client.connect()
                await self._reach_grpc()
        except Exception as error:
            await client.close()
            raise (error if isinstance(error, TallyhopError) else self._failure(error, unreachable=True)) from None
        return client

    async def _reach_grpc(self) -> None:
        """The client would retry a closed gRPC port for a minute."""
        address = self.address
        if not address.is_cloud:
            try:
                _, stream = await asyncio.open_connection(
                    address.settings.weaviate_grpc_host or address.host, address.grpc_port
                )
            except OSError:
                raise StoreError(
                    f"{address} answers, but its gRPC port {address.grpc_port} "
                    "does not. Add ?grpc_port=N to the address."
                ) from None
            stream.close()

    def _failure(self, error: BaseException, unreachable: bool = False) -> StoreError:
        said = " ".join(str(error).split())
        for key in filter(None, (os.environ.get(KEY_VARIABLE), *vectorizer_headers().values())):
            said = said.replace(key, "[key]")
        if header := re.search(r"request header:? (X-[\w-]+)", said, re.IGNORECASE):
            variable = HEADER_VARIABLE + header[1].upper().replace("-", "_")
            return StoreError(f"The vectorizer of {self.address} needs a key. Set {variable} to it.")
        if _REFUSED.search(said):
            return StoreError(f"{self.address} refused access. Set {KEY_VARIABLE} to a key that it accepts.")
        if unreachable:
            return StoreError(
                f"{self.address} cannot be reached. Check that it is running, and the host, port and TLS setting."
            )
        return StoreError(
            f"{self.address} failed: {said[:400] or 'it did not answer in time'}. "
            "Nothing stored is lost; run the command again."
        )

    async def _client(self) -> Any:
        if self._given is not None:
            return self._given
        try:
            return await asyncio.shield(self._clients.get())
        except StoreError:
            self._clients.values.pop(asyncio.get_running_loop(), None)  # the next call tries again
            raise

    async def _run(self, client: Any, work: Callable[[Any], Any]) -> Any:
        if isinstance(client, weaviate.WeaviateClient):
            return await asyncio.to_thread(work, client)
        return await work(client)

    async def _is_alive(self, client: Any) -> bool:
        try:
            async with asyncio.timeout(2 * _PATIENCE):
                await self._run(client, lambda c: c.get_meta())
        except TimeoutError:
            return True  # busy; the deadline decides
        except Exception:
            return False
        return True

    async def _watched(self, client: Any, work: Callable[[Any], Any]) -> Any:
        task = asyncio.ensure_future(self._run(client, work))
        # A write that was in flight when a replica died can hang in the server, though sending it again succeeds.
        give_up = time.monotonic() + self.address.settings.request_seconds / 6
        try:
            while not (await asyncio.wait([task], timeout=_PATIENCE))[0] or task.exception():
                if not await self._is_alive(client):
                    raise self._failure(task.exception() or OSError() if task.done() else OSError(), unreachable=True)
                if task.done():
                    break
                if time.monotonic() > give_up:
                    raise Rejected("the request timed out")
            return task.result()
        finally:
            task.cancel()

    async def server(self, work: Callable[[Any], Any]) -> Any:
        """Run one call on the client. It must be safe to repeat."""
        client, seconds = await self._client(), self.address.settings.request_seconds
        retrying = AsyncRetrying(
            retry=retry_if_exception(
                lambda e: (
                    not isinstance(e, TallyhopError) and bool(_TRANSIENT.search(str(e))) and not _REFUSED.search(str(e))
                )
            ),
            wait=wait_random_exponential(multiplier=0.2, max=4),
            stop=stop_after_delay(seconds / 2),
            reraise=True,
        )
        try:
            async with asyncio.timeout(seconds):
                return await retrying(self._watched, client, work)
        except TallyhopError:
            raise
        except Exception as error:
            raise self._failure(error) from None

    def _collection_of(self, client: Any) -> Any:
        """The last handle is kept, since making one costs as much as a small request."""
        owner, collection = self._handle
        if owner is not client:
            collection = client.collections.use(self.address.name).with_consistency_level(ConsistencyLevel.QUORUM)
            if tenant := self.address.settings.weaviate_tenant:
                collection = collection.with_tenant(tenant)
            self._handle = client, collection
        return collection

    async def call(self, work: Callable[[Any], Any]) -> Any:
        """Run one call on the collection."""
        return await self.server(lambda client: work(self._collection_of(client)))

    async def insert(self, objects: list[Any]) -> None:
        """A batch reports its failures object by object, and raises only if all failed."""

        def checked(result: Any) -> None:
            if result.has_errors:
                raise Rejected(
                    f"{len(result.errors)} objects were refused: {next(iter(result.errors.values())).message}"
                )

        async def awaited(pending: Any) -> None:
            checked(await pending)

        def work(collection: Any) -> Any:
            result = collection.data.insert_many(objects)
            return awaited(result) if asyncio.iscoroutine(result) else checked(result)

        if objects:
            await self.call(work)

    async def delete(self, where: Any) -> None:
        """One call deletes at most 10,000 objects."""
        failures = 0
        while (result := await self.call(lambda c: c.data.delete_many(where))).matches:
            failures = failures + 1 if not result.successful else 0
            if failures > 5:
                raise self._failure(Rejected(f"{result.failed} objects could not be deleted"))
            await asyncio.sleep(0.2 * failures)

    async def close(self) -> None:
        """A client that the caller gave stays open."""
        connecting = self._clients.values.pop(asyncio.get_running_loop(), None)
        if connecting and connecting.done() and not connecting.cancelled() and not connecting.exception():
            await connecting.result().close()
