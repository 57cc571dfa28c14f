"""Relay MCP messages between standard input and output and a running server's /mcp.

It keeps no data and knows no tool, so the server's rules are the only ones.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import httpx
from mcp.shared.inbound import NAME_BEARING_METHODS, encode_header_value
from mcp.types import INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR, PROTOCOL_VERSION_META_KEY

from memory_api.core.errors import SetupError

Message = dict[str, Any]

_SECONDS = 120
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def relay(url: str, key: str, lines: Iterable[bytes]) -> Iterator[Message]:
    """The replies to these lines, in order. A wrong address or key stops it at the start."""
    endpoint = _endpoint(url)
    if not (key.isascii() and key.isprintable() and key):
        raise SetupError("Set MEMSTEWARD_KEY to a key or a token.")
    headers = {
        "Authorization": f"Bearer {key}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
    }
    # A proxy from the environment must not see a key that is meant for this machine.
    is_remote = endpoint.host not in _LOOPBACK
    with httpx.Client(headers=headers, timeout=_SECONDS, trust_env=is_remote) as http:
        server = _Server(http, endpoint)
        greeting = server.answer(b'{"jsonrpc": "2.0", "id": 0, "method": "ping"}') or {}
        if "result" not in greeting:
            raise SetupError(greeting["error"]["message"])
        yield from filter(None, (server.answer(line) for line in lines if line.strip()))


class _Server:
    def __init__(self, http: httpx.Client, endpoint: httpx.URL) -> None:
        self._http, self._endpoint = http, endpoint
        self._version: str | None = None  # That of the handshake, if the client made one.

    def answer(self, line: bytes) -> Message | None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            return _error(None, PARSE_ERROR, "The line is not JSON.")
        if not isinstance(message, dict):
            return _error(None, INVALID_REQUEST, "Send one JSON-RPC message a line.")
        if "id" not in message or "method" not in message:
            return None  # With no sessions, the server has no use for a notification.
        try:
            response = self._http.post(self._endpoint, content=line, headers=self._routing(message))
        except httpx.HTTPError as error:
            said = f"The server did not answer ({type(error).__name__}). Check that it runs."
            return _error(message["id"], INTERNAL_ERROR, said)
        reply = _reply(response, message["id"])
        if message["method"] == "initialize":
            self._version = _member(reply, "result", "protocolVersion")
        return reply

    def _routing(self, message: Message) -> dict[str, str]:
        """Over HTTP, the protocol wants these parts of a message in headers too."""
        method = str(message["method"])
        version = _member(message, "params", "_meta", PROTOCOL_VERSION_META_KEY)
        parts = {
            "MCP-Protocol-Version": version or self._version,
            "Mcp-Method": method,
            "Mcp-Name": _member(message, "params", NAME_BEARING_METHODS.get(method, "")),
        }
        return {
            name: encode_header_value(part.encode(errors="replace").decode())
            for name, part in parts.items()
            if isinstance(part, str)
        }


def _reply(response: httpx.Response, request_id: Any) -> Message:
    body = None
    with suppress(ValueError):
        body = response.json()
    if isinstance(body, dict) and "jsonrpc" in body:
        return {**body, "id": request_id}
    said = f"The address answers with {response.status_code}, and not as memsteward does."
    if response.status_code == 401:
        said = "unauthenticated: The server does not accept the key in MEMSTEWARD_KEY."
    elif code := _member(body, "code"):
        said = f"{code}: {_member(body, 'detail')}"
    return _error(request_id, INTERNAL_ERROR, said)


def _endpoint(url: str) -> httpx.URL:
    """`url` is the server's address, or that of its MCP endpoint."""
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url)
        path = parsed.path.rstrip("/")
        if parsed.scheme in ("http", "https") and parsed.host:
            is_endpoint = "mcp" in path.split("/")[-2:]
            return parsed.copy_with(path=path if is_endpoint else f"{path}/mcp")
    raise SetupError("MEMSTEWARD_URL must be the server's address, such as http://127.0.0.1:8750.")


def _member(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _error(request_id: Any, code: int, message: str) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}
