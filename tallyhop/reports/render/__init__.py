"""One renderer for each format. Each is loaded only when it is needed."""

from importlib import import_module

from tallyhop.reports.document import Document

RENDERERS = {".md": "markdown", ".html": "html", ".htm": "html", ".docx": "word", ".xlsx": "excel"}


def render(document: Document, suffix: str) -> bytes:
    content: bytes = import_module(f"{__name__}.{RENDERERS[suffix]}").render(document)
    return content
