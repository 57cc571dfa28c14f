"""/mcp: streamable HTTP with no sessions, so that every request is authenticated afresh."""

from dataclasses import replace
from importlib import import_module

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from memory_api.web.routing import authenticated


class McpEndpoint:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        caller = await authenticated(request)
        request.state.caller = replace(caller, grant=replace(caller.grant, used_by_model=True))
        # The SDK takes half a second to import, which a server that has no MCP client is spared.
        server = await run_in_threadpool(import_module, "memory_api.mcp.server")
        await server.handle(request.app.state.steward.settings, scope, receive, send)
