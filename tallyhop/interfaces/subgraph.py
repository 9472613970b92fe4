"""A collection as a LangGraph subgraph over `messages`.

What a follow-up needs travels in the reply's metadata, so the host's own checkpointer keeps it with the messages.
"""

from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph

from tallyhop.collection import asking
from tallyhop.collection.resources import Resources
from tallyhop.core.errors import InputError
from tallyhop.interfaces import compact

NAME = "tallyhop"


def graph_of(resources: Resources, max_tokens: int) -> CompiledStateGraph[Any, Any, Any, Any]:
    compact.check_cap(max_tokens)
    identity = resources.identity()

    async def areply(state: MessagesState) -> MessagesState:
        latest = state["messages"][::-1]
        question = next((message.text for message in latest if isinstance(message, HumanMessage)), None)
        if question is None:
            raise InputError("`messages` has no human message to answer. Add one.")
        ours = (message.response_metadata.get(NAME, {}) for message in latest if isinstance(message, AIMessage))
        kept = next((each["kept"] for each in ours if each.get("collection") == identity), None)
        try:
            answer, kept = await asking.follow_up(resources, str(question), kept)
        except InputError as error:  # whoever is chatting can mend the question
            return {"messages": [AIMessage(compact.capped(f"Error: {error}", max_tokens), name=NAME)]}
        metadata = {NAME: {"answer": answer.model_dump(mode="json"), "collection": identity, "kept": kept}}
        return {"messages": [AIMessage(compact.answer_text(answer, max_tokens), name=NAME, response_metadata=metadata)]}

    def reply(state: MessagesState) -> MessagesState:
        return resources.loop.run(areply(state))

    graph = StateGraph(MessagesState)
    graph.add_node("answer", RunnableLambda(reply, areply, name="reply"))
    graph.add_edge(START, "answer")
    return graph.compile(name=NAME)
