"""The HTTP application: every feature's routes, around one `Services`."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager
from http import HTTPMethod

from fastapi import FastAPI
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline

from memory_api.core.telemetry import tracing
from memory_api.governance.sso.discovery import Discovery
from memory_api.interfaces.console.routes import ROUTERS as CONSOLE
from memory_api.interfaces.http import openapi, problems
from memory_api.interfaces.http.recent_keys import RecentKeys
from memory_api.interfaces.http.shortcut import Shortcut
from memory_api.interfaces.http.telemetry import TelemetryMiddleware
from memory_api.interfaces.http.tenant_limits import TenantLimits
from memory_api.interfaces.http.throttle import Throttle
from memory_api.interfaces.mcp import endpoint as mcp
from memory_api.interfaces.mem0 import routes as mem0
from memory_api.interfaces.rest import (
    actions,
    audit,
    conversations,
    erasure,
    health,
    holds,
    keys,
    memories,
    owners,
    policies,
    requests,
    run_records,
    runs,
    search,
    summaries,
)
from memory_api.store.services import Services

ROUTERS = (
    conversations.router,
    search.router,
    memories.router,
    summaries.router,
    runs.router,
    actions.router,
    run_records.router,
    erasure.router,
    erasure.public,
    audit.router,
    requests.router,
    health.monitoring,
    policies.router,
    holds.router,
    keys.router,
    owners.router,
    health.probes,
    mem0.router,
    *CONSOLE,
)


def create_app(
    opened: Callable[[], AbstractContextManager[Services]], buckets: int = -1
) -> FastAPI:
    """`opened` gives the services, for as long as it runs. `buckets` are for `Throttle`."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with opened() as services, tracing(services.settings) as traces:
            app.state.traces = traces
            app.state.services = services
            app.state.throttle = Throttle(services.settings.max_requests_per_second, buckets)
            app.state.recent_keys = RecentKeys()
            app.state.tenant_limits = TenantLimits()
            app.state.discovery = Discovery(services)
            yield

    # This serves Swagger UI itself, so no other site's script runs on the console's origin.
    app = FastAPIOffline(
        title="memsteward",
        summary="Long-term memory for AI agents, with governance.",
        version="1",
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/static",
        generate_unique_id_function=_operation_id,
        # FastAPI's own telemetry records URLs and error messages, and those can hold content.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    openapi.install(app)
    app.add_middleware(Shortcut, routers=ROUTERS)  # First, and so inside the others.
    problems.install(app)
    app.add_middleware(TelemetryMiddleware)
    for router in ROUTERS:
        app.include_router(router)
    app.router.routes.extend(mcp.ROUTES)
    app.add_route("/mem0/{path:text}", mem0.refuse, list(HTTPMethod), include_in_schema=False)
    return app


def _operation_id(route: APIRoute) -> str:
    return route.name
