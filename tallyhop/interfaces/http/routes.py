"""The routes under /v1."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, UploadFile
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from tallyhop.collection import asking, reviewing, writing
from tallyhop.collection import sources as stored
from tallyhop.collection.resources import Owner
from tallyhop.collection.schemas import parse_schema
from tallyhop.core.answer import Answer, Evidence, Excerpt, IngestReport, Outcome, SourceSummary, Step, Value
from tallyhop.core.catalog import CatalogSummary
from tallyhop.core.columns import ColumnCells, ColumnSummary
from tallyhop.core.settings import LONGEST_QUESTION
from tallyhop.graphs.conversation import LONGEST_THREAD
from tallyhop.interfaces.http.downloads import add_downloads
from tallyhop.interfaces.http.events import EVENT_STREAM, AnswerEvents
from tallyhop.interfaces.http.failures import Failure
from tallyhop.interfaces.http.leaving import while_connected
from tallyhop.interfaces.suggestions import suggest
from tallyhop.store.protocol import Mode


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question: str = Field(min_length=1, max_length=LONGEST_QUESTION, examples=["How many files are there?"])
    thread: str | None = Field(
        None, min_length=1, max_length=LONGEST_THREAD, description="Any name. A question can follow up the one before."
    )
    brief: bool = Field(False, description="Give only the first thousand items.")


class Select(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sql: str = Field(min_length=1, examples=["SELECT count(*) FROM files"])
    offset: int = Field(0, ge=0, description="Where the page of rows and quotes starts.")
    limit: int = Field(1000, ge=0)
    row: int | None = Field(None, ge=0, description="List the records behind this row of the table.")
    outcome: Outcome | None = Field(None, description="List the records that the coverage counts under this name.")
    members: bool = Field(False, description="For a plain count, give the counted records with their columns.")
    brief: bool = Field(False, description="Give only a page's worth of items.")


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: str = Field(min_length=1, max_length=LONGEST_QUESTION)
    mode: Mode = "hybrid"
    k: int = Field(5, ge=1, le=1000)


class SchemaText(BaseModel):
    model_config = ConfigDict(extra="forbid")

    yaml: str = Field(examples=["version: 1"])


class NewColumn(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(min_length=1, max_length=200)
    ask: str = Field(min_length=1, max_length=LONGEST_QUESTION)
    type: str | None = None
    choices: list[str] = []
    kind: str | None = None


class Correction(BaseModel):
    model_config = ConfigDict(extra="forbid")

    column: str | None = None
    sql: str | None = Field(None, description="In place of a column: a query with one holds or read.")
    record: str = Field(description="Its name or its id.")
    value: Value = Field(None, description="Null if the record does not say.")
    clear: bool = False


class Sources(BaseModel):
    sources: list[SourceSummary]
    read_only: bool
    scope: list[str] = []


def _brief(answer: Answer, most: int) -> Answer:
    return answer.model_copy(update={"items": answer.items[:most], "unsure": answer.unsure[:most]})


def routes_of(collection: Owner, read_only: bool, upload_bytes: int, uploaded: Callable[[], None]) -> APIRouter:
    resources = collection.resources
    router = APIRouter(
        prefix="/v1",
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # for OpenAPI; the guard checks the token
        responses={status: {"model": Failure} for status in (400, 401, 403, 404, 422, 429, 502, 503)},
        generate_unique_id_function=lambda route: route.name,
    )

    def check_writable() -> None:
        if read_only:
            raise HTTPException(403, "This server is read-only, since it has --read-only or a scope.")

    @router.post("/ask", response_model=Answer, responses={200: {"content": {EVENT_STREAM: {}}}})
    async def ask(body: Question, request: Request) -> Any:
        """Answer a question. With `Accept: text/event-stream`, send `step` events and then `answer` or `error`."""

        async def answer(on_step: Callable[[Step], None] | None = None) -> Answer:
            found = await asking.ask(resources, body.question, thread=body.thread, on_step=on_step)
            return _brief(found, 1000) if body.brief else found

        if EVENT_STREAM in request.headers.get("accept", ""):
            return AnswerEvents(answer)
        return await while_connected(request.receive, answer())

    @router.delete("/threads", status_code=204)
    async def end_thread(thread: str) -> None:
        """Forget what a thread has kept."""
        await resources.thread(thread).end()

    @router.post("/query")
    async def query(body: Select, request: Request) -> Answer:
        """Run one SELECT over the collection's tables."""
        from tallyhop.batch.exporting import members_of

        work = asking.query(
            resources,
            members_of(body.sql) if body.members else body.sql,
            body.offset,
            body.limit,
            row=body.row,
            outcome=body.outcome,
        )
        answer = await while_connected(request.receive, work)
        return _brief(answer, body.limit) if body.brief else answer

    @router.post("/search")
    async def search(body: Search, request: Request) -> list[Evidence]:
        """The passages that best match a query."""
        return await while_connected(request.receive, asking.search(resources, body.query, body.mode, body.k))

    @router.get("/catalog")
    async def catalog() -> CatalogSummary:
        """The kinds of record, with their fields."""
        return await asking.catalog(resources)

    @router.get("/schema")
    async def schema() -> SchemaText:
        """The schema in YAML, with the catalog's guesses as comments."""
        return SchemaText(yaml=await asking.schema(resources))

    @router.post("/schema")
    async def set_schema(body: SchemaText) -> IngestReport:
        """Change the schema by these entries. If one is wrong, nothing is changed."""
        check_writable()
        return await writing.change_schema(resources, parse_schema(body.yaml, "The schema"))

    @router.get("/columns")
    async def columns() -> list[ColumnSummary]:
        """The columns that are read from the text."""
        return await reviewing.columns(resources)

    @router.post("/columns")
    async def add_column(body: NewColumn, request: Request) -> ColumnCells:
        """Add a column and fill it. Sent again, it goes on where it was."""
        check_writable()
        return await while_connected(request.receive, reviewing.add_column(resources, **body.model_dump()))

    @router.get("/columns/{name:path}")
    async def column(name: str, request: Request) -> ColumnCells:
        """A column's cells with their quotes, the unsure first."""
        return await while_connected(request.receive, reviewing.column(resources, name))

    @router.delete("/columns/{name:path}", status_code=204)
    async def remove_column(name: str) -> None:
        """Remove a column."""
        check_writable()
        await reviewing.remove_column(resources, name)

    @router.post("/corrections", status_code=204)
    async def correct(body: Correction) -> None:
        """Say what one record really says, for a column or for an answer's query."""
        check_writable()
        if body.column and not body.sql:
            await reviewing.set_cell(resources, body.column, body.record, body.value, clear=body.clear)
        elif body.sql and not body.column:
            await reviewing.correct(resources, body.sql, body.record, body.value, clear=body.clear)
        else:
            raise HTTPException(422, "Give either a column or sql.")

    @router.get("/suggestions")
    async def suggestions() -> list[str]:
        """Questions to start with, made from the catalog."""
        return suggest(await asking.catalog(resources))

    @router.get("/excerpt")
    async def excerpt(
        source: str,
        start: Annotated[int, Query(ge=0)],
        end: Annotated[int, Query(ge=0)],
        around: Annotated[int, Query(ge=0, description="Characters on each side.")] = 1500,
    ) -> Excerpt:
        """The stored text around a citation."""
        return await stored.excerpt(resources, source, start, end, around=around)

    @router.get("/sources")
    async def sources() -> Sources:
        """The files in the collection."""
        return Sources(sources=await stored.summaries(resources), read_only=read_only, scope=list(resources.where))

    @router.post("/sources", max_body_size=upload_bytes)
    async def upload(files: list[UploadFile]) -> IngestReport:
        """Add files, or replace uploads of the same names."""
        check_writable()
        contents = {file.filename or "": await file.read() for file in files}
        if len(contents) < len(files):
            raise HTTPException(422, "Two of the files have the same name; nothing was added. Rename one.")
        report = await writing.upload(resources, contents, vectors_now=False)
        uploaded()
        return report

    @router.delete("/sources")
    async def remove(source: Annotated[str, Query(description="Its id, or its name in citations.")]) -> IngestReport:
        """Forget one source. No file on a disk is touched."""
        check_writable()
        listed = await stored.summaries(resources)
        ids = [each.id for each in listed if each.id == source] or [each.id for each in listed if each.source == source]
        if not ids:
            raise HTTPException(404, "The collection has no such source. GET /v1/sources lists them.")
        return await writing.remove(resources, ids[0])

    add_downloads(router, collection)
    return router
