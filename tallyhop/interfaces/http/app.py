"""The application: the routes, the page, and what stands in front of them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, HTTPException
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tallyhop.collection import asking, writing
from tallyhop.collection.resources import Owner, Resources
from tallyhop.core.answer import IngestReport
from tallyhop.core.errors import InputError, TallyhopError
from tallyhop.core.version import VERSION
from tallyhop.interfaces.http.failures import respond
from tallyhop.interfaces.http.guard import LARGEST_JSON, Access, Guard
from tallyhop.interfaces.http.routes import routes_of

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_PAGE = {file.name: file for file in Path(__file__).with_name("page").iterdir() if file.suffix in _TYPES}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def app_of(
    collection: Owner,
    *,
    token: str | None = None,
    allow_hosts: Sequence[str] = (),
    read_only: bool = False,
    max_running: int = 8,
    max_upload_mb: int = 100,
) -> FastAPI:
    if max_running < 1 or max_upload_mb < 1:
        raise InputError("max_running and max_upload_mb must be 1 or more.")
    read_only = read_only or bool(collection.resources.where)
    has_new_text = asyncio.Event()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        await open_or_create(collection.resources, read_only)
        has_new_text.set()
        embedding = asyncio.create_task(_keep_embedding(collection.resources, has_new_text))
        try:
            yield
        finally:
            embedding.cancel()
            await asyncio.wait((embedding,))
            await collection.resources.close()  # its connections belong to this event loop

    app = FastAPI(
        title="Tallyhop",
        version=VERSION,
        lifespan=lifespan,
        max_body_size=LARGEST_JSON,
        docs_url=None,  # both of FastAPI's viewers load their scripts from a CDN
        redoc_url=None,
        telemetry={"auto_configure": False},  # a switch in the environment is not consent
        exception_handlers={TallyhopError: respond, RequestValidationError: respond, Exception: respond},
    )
    app.include_router(routes_of(collection, read_only, max_upload_mb << 20, has_new_text.set))

    @app.get("/healthz", operation_id="health")
    async def health() -> dict[str, str]:
        """The process is up. It needs no token, and says nothing of the collection."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return await page_file("index.html")

    @app.get("/page/{name}", include_in_schema=False)
    async def page_file(name: str) -> FileResponse:
        if name not in _PAGE:
            raise HTTPException(404, "Not Found")
        return FileResponse(_PAGE[name], media_type=_TYPES[_PAGE[name].suffix])

    app.add_middleware(Guard, access=Access(token, allow_hosts), max_running=max_running, guarded="/v1/")
    app.add_middleware(_with_headers)
    return app


async def open_or_create(resources: Resources, read_only: bool) -> None:
    """A server that takes uploads may start with no store."""
    try:
        await asking.catalog(resources)
    except InputError:
        if read_only:
            raise
        await resources.close()
        await writing.upload(resources, {}, vectors_now=False)


async def _keep_embedding(resources: Resources, has_new_text: asyncio.Event) -> None:
    """Vectors take far longer than text, so an upload does not wait for them."""
    while await has_new_text.wait():
        has_new_text.clear()
        try:
            warnings = (await writing.indexed(resources, IngestReport(), vectors_now=True)).warnings
        except TallyhopError as error:
            warnings = [str(error)]
        for warning in warnings:
            logging.getLogger("tallyhop").warning(warning)


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return handle
