"""Liveness and readiness probes, and Prometheus metrics."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from memory_api.core import metrics
from memory_api.governance.backlog import Backlog
from memory_api.interfaces.http.routing import TheServices, authenticated
from memory_api.ops.readiness import require_ready
from memory_api.store.caller import Tenant

probes = APIRouter(tags=["Health"])


@probes.head("/healthz", include_in_schema=False)
@probes.get("/healthz")
async def is_alive() -> dict[str, str]:
    """The process is running."""
    return {"status": "ok"}


@probes.head("/readyz", include_in_schema=False)
@probes.get("/readyz")
def is_ready(services: TheServices) -> dict[str, str]:
    """A write would succeed: the database, the master key and the ledger's folder are usable."""
    require_ready(services)
    return {"status": "ready"}


monitoring = APIRouter(tags=["Health"])


async def _own_tenant(request: Request, services: TheServices) -> Tenant | None:
    """None for the operator's token, which sees the whole deployment."""
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    token = services.settings.metrics_token
    if (
        token
        and scheme.lower() == "bearer"
        and secrets.compare_digest(secret.encode(), token.encode())
    ):
        return None
    caller = await authenticated(request)
    caller.require_role("admin")
    return caller.tenant


@monitoring.get(
    "/metrics", response_class=PlainTextResponse, openapi_extra={"security": [{"key": []}]}
)
def get_metrics(
    services: TheServices, tenant: Annotated[Tenant | None, Depends(_own_tenant)]
) -> Response:
    """An admin's key reads its tenant's figures, and MEMSTEWARD_METRICS_TOKEN the deployment's."""
    registry = CollectorRegistry()
    registry.register(Backlog(services, [tenant] if tenant else services.all_tenants()))
    if tenant is None:
        metrics.add_to(registry)
    headers = {"Cache-Control": "no-store"}
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4, headers=headers)
