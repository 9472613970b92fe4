"""The tools of a collection, served by the Model Context Protocol."""

from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from tallyhop import __version__
from tallyhop.collection import Collection
from tallyhop.interfaces.http.guard import LARGEST_JSON, Access, Guard
from tallyhop.interfaces.toolkit import Tool, toolkit


def server_of(collection: Collection, max_tokens: int) -> Server[Any]:
    """Fails at once if the collection cannot be read, rather than in a client's first call."""
    by_name = {tool.name: tool for tool in toolkit(collection, collection.catalog(), max_tokens, "", "")}

    async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        tools = toolkit(collection, await collection.acatalog(), max_tokens, "", "")
        return types.ListToolsResult(tools=[_listed(tool) for tool in tools])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if tool := by_name.get(params.name):
            text, result = await tool.call(params.arguments or {})
        else:
            text, result = f"Error: there is no such tool. The tools are {', '.join(by_name)}.", None
        content: list[types.ContentBlock] = [types.TextContent(type="text", text=text)]
        return types.CallToolResult(content=content, structured_content=result, is_error=result is None)

    return Server("tallyhop", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)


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
