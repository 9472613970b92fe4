"""Run an application on a port."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from tallyhop.core.errors import InputError
from tallyhop.interfaces.http.guard import Access, is_loopback

_GRACE_SECONDS = 5  # for requests in progress, after Ctrl-C


def token_for(host: str) -> str | None:
    """A token is never a flag, since other users can see a process's arguments."""
    token = os.environ.get("TALLYHOP_TOKEN") or None
    if token is None and not is_loopback(host):
        raise InputError(
            f"Listening on {host or 'every address'} needs a token. "
            "Set TALLYHOP_TOKEN; `openssl rand -hex 24` makes one."
        )
    return Access(token).token


def bind(host: str, port: int) -> socket.socket:
    """Bound before any slow work, so that a port in use is reported at once. It refuses clients until it is served."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # on Windows this would let two servers share a port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise InputError(f"Port {port} of {host} cannot be used ({error.strerror}). Check --host and --port.") from None
    return listener


def serve(app: ASGIApp, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Runs until it is interrupted."""
    host, port = listener.getsockname()[:2]
    listener.listen()
    announce(f"http://{f'[{host}]' if ':' in host else host}:{port}")
    config = uvicorn.Config(app, log_level="warning", server_header=False, timeout_graceful_shutdown=_GRACE_SECONDS)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
