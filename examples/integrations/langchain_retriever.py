"""Use a collection wherever LangChain takes a retriever."""

from pathlib import Path

from tallyhop import Collection

with Collection() as docs:
    docs.ingest(Path(__file__).parents[1] / "fleet")
    for document in docs.as_retriever(k=2).invoke("Who takes back worn batteries?"):
        print(document.metadata["source"], document.page_content, sep="\n", end="\n\n")
