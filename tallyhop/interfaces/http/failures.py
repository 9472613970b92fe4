"""The status and the message that each failure gets."""

import logging

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from tallyhop.collection.sources import NoSuchTextError
from tallyhop.core.errors import InputError, ModelError, StoreError
from tallyhop.core.text import storable

_STATUSES = ((NoSuchTextError, 404), (InputError, 422), (ModelError, 502), (StoreError, 503))


class Failure(BaseModel):
    detail: str


def describe(error: Exception) -> tuple[int, str]:
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        if problem["type"] == "json_invalid" or tuple(problem["loc"]) == ("body",):
            return 422, "The body must be a JSON object, sent with Content-Type: application/json."
        return 422, f"{'.'.join(map(str, problem['loc'][1:]))} is wrong: {problem['msg']}."
    for kind, status in _STATUSES:
        if isinstance(error, kind):
            return status, str(error)
    logging.getLogger("tallyhop").error("A request failed", exc_info=error)
    return 500, f"Tallyhop failed unexpectedly ({type(error).__name__}). The server's log has the cause."


async def respond(request: Request, error: Exception) -> JSONResponse:
    status, detail = describe(error)
    return JSONResponse({"detail": storable(detail)}, status)
