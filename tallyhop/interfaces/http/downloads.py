"""The routes that give files: a query's whole table, and a report."""

import asyncio
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from tallyhop.collection import asking
from tallyhop.collection.resources import Owner
from tallyhop.interfaces.http.leaving import while_connected


class Export(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sql: str = Field(min_length=1, description="A plain count gives its members.")
    format: Literal["csv", "xlsx", "parquet"] = "csv"


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question: str = Field(min_length=1)
    sql: str | None = Field(None, description="It is run in the place of the question.")


class Report(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: str = Field(min_length=1, max_length=300)
    questions: list[Asked] = Field(min_length=1, max_length=200)
    format: Literal["html", "docx", "xlsx", "md", "yaml"] = Field("html", description="yaml gives the report's spec.")


def _file(content: bytes, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


async def _written(collection: Owner, body: Report) -> bytes:
    from tallyhop.reports.run import awrite_report
    from tallyhop.reports.spec import literal

    questions = [each.model_dump(exclude_none=True) | {"question": literal(each.question)} for each in body.questions]
    with TemporaryDirectory() as folder:
        spec, fixed = Path(folder, "conversation.json"), Path(folder, "report.yaml")
        spec.write_text(json.dumps({"title": literal(body.title), "questions": questions}), "utf-8")
        out = fixed.with_suffix(".md" if body.format == "yaml" else f".{body.format}")
        await awrite_report(collection, spec, out, save_spec=fixed)
        return (fixed if body.format == "yaml" else out).read_bytes()


def add_downloads(router: APIRouter, collection: Owner) -> None:
    @router.post("/export", response_class=Response)
    async def export(body: Export, request: Request) -> Response:
        """Every row and column of a query."""
        from tallyhop.batch.exporting import content_of, members_of

        table = await while_connected(
            request.receive, asking.query_with_rows(collection.resources, members_of(body.sql))
        )
        return _file(await asyncio.to_thread(content_of, *table, f".{body.format}"), f"table.{body.format}")

    @router.post("/report", response_class=Response)
    async def report(body: Report, request: Request) -> Response:
        """A report of some questions."""
        return _file(await while_connected(request.receive, _written(collection, body)), f"report.{body.format}")
