"""Use a collection as one node of your own graph. Your checkpointer keeps what follow-ups need."""

from pathlib import Path

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from tallyhop import Collection

with Collection() as docs:
    docs.ingest(Path(__file__).parents[1] / "fleet")
    graph = StateGraph(MessagesState).add_node("documents", docs.as_graph()).add_edge(START, "documents")
    host = graph.compile(checkpointer=InMemorySaver())
    for question in ("Which suppliers deliver in less than a week?", "Which of those has the highest annual spend?"):
        state = host.invoke({"messages": [("user", question)]}, {"configurable": {"thread_id": "buyer"}})
        print(state["messages"][-1].text, end="\n\n")
