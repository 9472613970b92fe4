"""The commands that stay running: chat, serve and mcp."""

from typing import Annotated

import typer

from tallyhop.interfaces import options as o
from tallyhop.interfaces.extras import needing
from tallyhop.interfaces.opening import open_collection

app = typer.Typer()

_SERVER = "Server"
Host = Annotated[str, typer.Option(help="Any but loopback needs TALLYHOP_TOKEN.", rich_help_panel=_SERVER)]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.", rich_help_panel=_SERVER)]
AllowHost = Annotated[
    list[str] | None, typer.Option(help="A further name that clients use. Repeatable.", rich_help_panel=_SERVER)
]
MaxRunning = Annotated[int, typer.Option(min=1, help="Requests at once; others queue.", rich_help_panel=_SERVER)]


@app.command()
@o.asking
def chat(
    flags: o.Flags,
    thread: Annotated[str | None, typer.Option(help="The conversation to go on with (default: your last).")] = None,
    as_json: o.Json = False,
) -> None:
    """Ask questions that follow up the answers before them."""
    with open_collection(flags) as collection:
        from tallyhop.interfaces.chat import converse

        converse(collection, thread, as_json)


@app.command()
@o.asking
def serve(
    flags: o.Flags,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    allow_host: AllowHost = None,
    max_running: MaxRunning = 8,
    max_upload_mb: Annotated[int, typer.Option(min=1, help="The largest upload.", rich_help_panel=_SERVER)] = 100,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Refuse every change.", rich_help_panel=_SERVER)
    ] = False,
) -> None:
    """Serve the HTTP API and the page."""
    from tallyhop.interfaces.terminal import note

    with needing("serve"):
        from tallyhop.interfaces.http import listening
        from tallyhop.interfaces.http.app import open_or_create

    token = listening.token_for(host)
    with listening.bind(host, port) as listener, open_collection(flags) as collection:
        collection.resources.loop.run(open_or_create(collection.resources, read_only or bool(collection.where)))
        collection.close()  # the server opens it again, on its own event loop
        application = collection.as_app(
            token=token,
            allow_hosts=allow_host or (),
            read_only=read_only,
            max_running=max_running,
            max_upload_mb=max_upload_mb,
        )
        listening.serve(application, listener, lambda url: note(f"Tallyhop is at {url} (Ctrl-C stops it).", "green"))


@app.command()
@o.asking
def mcp(
    flags: o.Flags,
    http: Annotated[bool, typer.Option("--http", help="Use streamable HTTP at /mcp, not stdio.")] = False,
    tool_tokens: Annotated[int, typer.Option(help="The longest text, and JSON, that a tool returns.")] = 1000,
    host: Host = "127.0.0.1",
    port: Port = 8001,
    allow_host: AllowHost = None,
    max_running: MaxRunning = 8,
) -> None:
    """Serve the tools ask, search, catalog, query and open to MCP clients."""
    from tallyhop.core.settings import Settings
    from tallyhop.interfaces.terminal import note

    with needing("mcp"):
        from tallyhop.interfaces import mcp as protocol
        from tallyhop.interfaces.http import listening
        from tallyhop.interfaces.http.guard import Access

    if flags["max_seconds"] is None and "max_seconds" not in Settings.load({}).model_fields_set:
        flags["max_seconds"] = protocol.MAX_SECONDS
    if not http:
        with open_collection(flags, bars=False) as collection:
            collection.resources.loop.run(protocol.over_stdio(protocol.server_of(collection.resources, tool_tokens)))
        return
    access = Access(listening.token_for(host), allow_host or ())
    with listening.bind(host, port) as listener, open_collection(flags) as collection:
        application = protocol.over_http(protocol.server_of(collection.resources, tool_tokens), access, max_running)
        listening.serve(
            application, listener, lambda url: note(f"Tallyhop is at {url}/mcp (Ctrl-C stops it).", "green")
        )
