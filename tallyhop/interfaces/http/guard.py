"""Who may make a request, and how many may run at once."""

import asyncio
import hmac
import ipaddress
import socket
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tallyhop.core.errors import InputError

SHORTEST_TOKEN = 16
LARGEST_JSON = 1 << 16  # bytes; room for the longest question, however it is escaped
_WAITING_FOR_EACH_RUN = 4
_READS_FOR_EACH_RUN = 8  # a page makes several cheap reads at once, and they must not wait for questions


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" if address is None else (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _host_in(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


class Access:
    def __init__(self, token: str | None = None, hosts: Sequence[str] = ()) -> None:
        if token is not None and not (len(token) >= SHORTEST_TOKEN and all("!" <= each <= "~" for each in token)):
            raise InputError(
                f"A token needs {SHORTEST_TOKEN} or more ASCII characters, and no spaces. "
                "`openssl rand -hex 24` makes one."
            )
        self.token = token
        self._hosts = {_host_in(host.rpartition("://")[2]) for host in hosts} - {""}

    def stranger(self, headers: Headers) -> str | None:
        """Why a request may come from another site's page, which a browser lets reach this machine too."""
        authority, origin = headers.get("host", ""), headers.get("origin")
        host = _host_in(authority)
        # Another site can point a name of its own at us, but not an address.
        is_ours = is_loopback(host) or (self.token and (_address(host) or host == socket.gethostname().lower()))
        if not is_ours and host not in self._hosts:
            return "This server does not answer to that host name. Add it with --allow-host."
        if origin is not None:
            sender = origin.partition("://")[2]
            if sender.lower() != authority.lower() and _host_in(sender) not in self._hosts:
                return "This server takes no requests from other sites' pages."
        return None

    def admits(self, scope: Scope) -> bool:
        if self.token is None:  # whatever runs the application may have bound it to any address
            arrived_at = (scope.get("server") or [""])[0]
            return _address(arrived_at) is None or is_loopback(arrived_at)
        scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self.token.encode())


class Guard:
    """Paths that start with `guarded` need the token, and count as work. Work that cannot run yet waits its turn."""

    def __init__(self, app: ASGIApp, access: Access, max_running: int, guarded: str) -> None:
        self._app, self._access, self._guarded = app, access, guarded
        self._turns = asyncio.Semaphore(max_running)
        self._most = {"run": max_running * (1 + _WAITING_FOR_EACH_RUN), "read": max_running * _READS_FOR_EACH_RUN}
        self._running = Counter[str]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if reason := self._access.stranger(Headers(scope=scope)):
            return await _refusal(403, reason)(scope, receive, send)
        if not scope["path"].removeprefix(scope.get("root_path", "")).startswith(self._guarded):
            return await self._app(scope, receive, send)
        if not self._access.admits(scope):
            reason = "Send the server's token as `Authorization: Bearer TOKEN`. It is needed beyond loopback."
            return await _refusal(401, reason, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
        work = "read" if scope["method"] in ("GET", "HEAD") else "run"
        if self._running[work] >= self._most[work]:
            busy = _refusal(429, "The server is busy. Try again in a moment.", {"Retry-After": "1"})
            return await busy(scope, receive, send)
        self._running[work] += 1
        try:
            async with self._turns if work == "run" else nullcontext():
                await self._app(scope, receive, send)
        finally:
            self._running[work] -= 1


def _refusal(status: int, reason: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": reason}, status, headers)
