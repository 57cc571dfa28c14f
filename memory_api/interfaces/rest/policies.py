"""Routes for the write policy and the retention policy."""

from typing import Annotated, Any

import yaml
from fastapi import Depends, Query, Request, Response

from memory_api.core.paging import Page
from memory_api.governance.policies import dry_runs
from memory_api.governance.policies import service as policies
from memory_api.governance.policies.documents import parse_document
from memory_api.governance.policies.schemas import (
    PolicyKind,
    PolicyView,
    RetentionImpact,
    Sample,
    SavedPolicy,
    TrialResult,
    WriteImpact,
)
from memory_api.interfaces.http.routing import Paging, TheCaller, TheServices, api_router

router = api_router("Policies")

_YAML = "application/yaml"
_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {"type": "object", "additionalProperties": True},
            "example": {"shipped": "default"},
        },
        _YAML: {"schema": {"type": "string"}},
    },
}


def _document(request: Request, caller: TheCaller) -> Any:
    caller.require_role("admin")
    content_type = request.headers.get("content-type", "")
    return parse_document(request.state.body, content_type)


Version = Annotated[int | None, Query(ge=0, lt=2**63)]


def _add_routes(kind: PolicyKind, impact: type[WriteImpact | RetentionImpact]) -> None:
    path = f"/policies/{kind}"

    @router.get(
        path,
        name=f"get_{kind}_policy",
        response_model=PolicyView,
        responses={200: {"content": {_YAML: {}}}},
    )
    def get_policy(
        request: Request, services: TheServices, caller: TheCaller, version: Version = None
    ) -> PolicyView | Response:
        """The policy in force, or an earlier version. Either can be PUT back. Admins only."""
        policy = policies.get(services, caller, kind, version)
        if "yaml" not in request.headers.get("accept", ""):
            return policy
        text = yaml.safe_dump(policy.model_dump(mode="json"), sort_keys=False)
        return Response(text, media_type=_YAML)

    @router.put(
        path,
        name=f"put_{kind}_policy",
        response_model=SavedPolicy | impact,
        openapi_extra={"requestBody": _BODY},
    )
    def put_policy(
        document: Annotated[Any, Depends(_document)],
        services: TheServices,
        caller: TheCaller,
        dry_run: bool = False,
        expected_version: Version = None,
        confirm: bool = False,
    ) -> SavedPolicy | WriteImpact | RetentionImpact:
        """Replace the whole policy, or with `dry_run` count what each rule would touch.

        A retention policy that would destroy data within a day needs `confirm`.
        """
        if dry_run:
            return policies.dry_run(services, caller, kind, document)
        return policies.replace(services, caller, kind, document, expected_version, confirm=confirm)

    @router.get(f"{path}/versions", name=f"list_{kind}_policies")
    def list_versions(page: Paging, services: TheServices, caller: TheCaller) -> Page[PolicyView]:
        """Every version that was put, newest first."""
        return policies.list_versions(services, caller, kind, page)


_add_routes("write", WriteImpact)
_add_routes("retention", RetentionImpact)


@router.post("/policies/write/try")
def try_write_policy(body: Sample, services: TheServices, caller: TheCaller) -> TrialResult:
    """What the policy in force, or a proposed one, would do with a write. Nothing is kept."""
    return dry_runs.try_sample(services, caller, body)
