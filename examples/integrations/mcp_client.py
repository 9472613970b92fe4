"""Start `tallyhop mcp` and call a tool with the official client. Needs the `mcp` extra."""

import asyncio
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

ARGUMENTS = ["-m", "tallyhop", "mcp", "--docs", str(Path(__file__).parents[1] / "fleet")]


async def main() -> None:
    async with Client(StdioServerParameters(command=sys.executable, args=ARGUMENTS, env=dict(os.environ))) as client:
        print([tool.name for tool in (await client.list_tools()).tools])
        result = await client.call_tool("ask", {"question": "What is the total annual spend?"})
        print(result.structured_content["value"], result.structured_content["unit"])


asyncio.run(main())
