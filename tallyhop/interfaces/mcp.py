"""The tools of a collection, served by the Model Context Protocol."""

import asyncio
from contextlib import suppress
from itertools import count
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from tallyhop.collection import asking
from tallyhop.collection.resources import Resources
from tallyhop.core.answer import Step
from tallyhop.core.version import VERSION
from tallyhop.interfaces.compact import trimmed
from tallyhop.interfaces.http.guard import LARGEST_JSON, Access, Guard
from tallyhop.interfaces.toolkit import Tool, toolkit

MAX_SECONDS = 45  # many hosts give up after 60, and the answer is still to be written when the limit is reached
_BEAT_SECONDS = 5


def server_of(resources: Resources, max_tokens: int) -> Server[Any]:
    """Fails at once if the collection cannot be read, rather than in a client's first call."""
    by_name = {
        tool.name: tool
        for tool in toolkit(resources, resources.loop.run(asking.catalog(resources)), max_tokens, "", "")
    }

    async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        tools = toolkit(resources, await asking.catalog(resources), max_tokens, "", "")
        return types.ListToolsResult(tools=[_listed(tool) for tool in tools])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if tool := by_name.get(params.name):
            text, result = await _with_progress(tool, params.arguments or {}, context)
        else:
            text, result = f"Error: there is no such tool. The tools are {', '.join(by_name)}.", None
        content: list[types.ContentBlock] = [types.TextContent(type="text", text=text)]
        return types.CallToolResult(
            content=content, structured_content=result and trimmed(result, max_tokens), is_error=result is None
        )

    return Server("tallyhop", version=VERSION, on_list_tools=list_tools, on_call_tool=call_tool)


async def _with_progress(
    tool: Tool, arguments: object, context: ServerRequestContext[Any]
) -> tuple[str, dict[str, Any] | None]:
    """A host that hears nothing gives up."""
    steps: asyncio.Queue[Step] = asyncio.Queue()

    async def report() -> None:
        for done in count(1):
            message = "Still working"
            with suppress(TimeoutError):
                step = await asyncio.wait_for(steps.get(), _BEAT_SECONDS)
                message = f"{step.step}: {step.result}"
            await context.session.report_progress(done, message=message)

    reporting = asyncio.create_task(report())
    try:
        return await tool.call(arguments, steps.put_nowait)
    finally:
        reporting.cancel()


def _listed(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.takes.model_json_schema(),
        output_schema=tool.gives.model_json_schema(mode="serialization"),
        annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
    )


async def over_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def over_http(server: Server[Any], access: Access, max_running: int) -> ASGIApp:
    """Stateless, so that any of several servers can take any request."""
    app = server.streamable_http_app(
        stateless_http=True,
        max_request_body_size=LARGEST_JSON,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),  # the guard checks it
    )
    return Guard(app, access, max_running, guarded="/")
