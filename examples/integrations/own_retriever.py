"""Let questions reach a search of your own. Its passages are read and cited like the collection's."""

from pathlib import Path

from langchain_core.documents import Document

from tallyhop import Collection

PAGES = [
    Document("The depot's night gate is locked by Ines Varga.", metadata={"source": "wiki/security"}),
    Document("Holidays are booked through Tom Adeyemi.", metadata={"source": "wiki/leave"}),
]


def wiki(query: str) -> list[Document]:
    """The staff wiki: people, their duties and site rules."""
    words = set(query.lower().split())
    return [page for page in PAGES if words & set(page.page_content.lower().split())]


with Collection(retrievers={"wiki": wiki}) as docs:
    docs.ingest(Path(__file__).parents[1] / "fleet")
    answer = docs.ask("Who locks the night gate?")
    print(answer.text, [citation.source for citation in answer.citations])
