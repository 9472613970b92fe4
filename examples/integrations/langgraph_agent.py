"""Give an agent the tools. Needs the `providers` extra.

python examples/integrations/langgraph_agent.py PROVIDER:MODEL
"""

import sys
from pathlib import Path

from langchain.agents import create_agent

from tallyhop import Collection

with Collection() as docs:
    docs.ingest(Path(__file__).parents[1] / "fleet")
    tools = docs.as_tools(max_tokens=600, about="A depot's workshop manual and supplier notes.")
    agent = create_agent(sys.argv[1], tools, system_prompt="You help the depot's buyer. Keep the citations.")
    result = agent.invoke({"messages": [("user", "How much do we spend with suppliers in a year?")]})
    for message in result["messages"]:
        message.pretty_print()
