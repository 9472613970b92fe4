"""Use a collection wherever LlamaIndex takes a retriever or a query engine."""

from pathlib import Path

from tallyhop import Collection

with Collection() as docs:
    docs.ingest(Path(__file__).parents[1] / "fleet")
    [nearest] = docs.as_llamaindex_retriever(k=1).retrieve("Who takes back worn batteries?")
    print(nearest.metadata["source"])

    response = docs.as_query_engine().query("Which supplier has the highest annual spend?")
    print(response, [node.text for node in response.source_nodes])
