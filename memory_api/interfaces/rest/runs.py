"""Routes for runs: their steps, leases, promotion and end."""

from typing import Annotated, Literal

from fastapi import Query

from memory_api.core.paging import Page
from memory_api.core.validation import Name, Reference, Time
from memory_api.interfaces.http.routing import Paging, TheCaller, TheServices, api_router, batch_of
from memory_api.memory.schemas import WriteResults
from memory_api.runs import leases, lifecycle, reads, steps
from memory_api.runs.promotion import service as promotion
from memory_api.runs.promotion.schemas import FinishedRun, PromotionRequest
from memory_api.runs.schemas import (
    ChildView,
    FinishRequest,
    LeaseRequest,
    LeaseView,
    MessageView,
    RunRequest,
    RunView,
    StepRequest,
)
from memory_api.store.tables.runs import RunStatus

router = api_router("Runs")


@router.post("/runs", status_code=201)
def start_run(body: RunRequest, services: TheServices, caller: TheCaller) -> RunView:
    """Only admins, this key's principal and `readers` will be able to open it."""
    return lifecycle.start(services, caller, body)


@router.get("/runs")
def list_runs(
    services: TheServices,
    caller: TheCaller,
    page: Paging,
    owner: Name | None = None,
    external_id: Reference | None = None,
    status: RunStatus | None = None,
    expires_before: Time | None = None,
) -> Page[RunView]:
    """The runs that this key can open, newest first."""
    listing = reads.Listing(owner, external_id, status, expires_before)
    return reads.list_runs(services, caller, listing, page)


@router.get("/runs/{run_id}")
def get_run(
    run_id: str,
    services: TheServices,
    caller: TheCaller,
    revision: Annotated[int | None, Query(ge=0)] = None,
) -> RunView:
    """The run now, or as it was at a revision."""
    return reads.get(services, caller, run_id, revision)


@router.delete("/runs/{run_id}", status_code=204)
def delete_run(run_id: str, services: TheServices, caller: TheCaller) -> None:
    """End the run as expiry would: its children, and what it promoted, stay."""
    lifecycle.delete(services, caller, run_id)


@router.post("/runs/{run_id}/steps", status_code=201)
def append_step(
    run_id: str, body: StepRequest, services: TheServices, caller: TheCaller
) -> RunView:
    """Messages, patch and usage go in together or not at all."""
    return steps.append(services, caller, run_id, body)


@router.get("/runs/{run_id}/messages")
def list_messages(
    run_id: str,
    services: TheServices,
    caller: TheCaller,
    page: Paging,
    order: Literal["ascending", "descending"] = "ascending",
) -> Page[MessageView]:
    """By number, exactly as they were sent."""
    return reads.messages(services, caller, run_id, page, newest_first=order == "descending")


@router.get("/runs/{run_id}/children")
def list_children(
    run_id: str, services: TheServices, caller: TheCaller, page: Paging
) -> Page[ChildView]:
    """The status and result of each run that this one handed work to."""
    return reads.children(services, caller, run_id, page)


@router.post("/runs/{run_id}/lease")
def take_lease(
    run_id: str, body: LeaseRequest, services: TheServices, caller: TheCaller
) -> LeaseView:
    """Until the lease lapses, steps must carry it."""
    return leases.take(services, caller, run_id, body)


@router.post("/runs/{run_id}/promote", dependencies=[batch_of("candidates")])
def promote(
    run_id: str, services: TheServices, caller: TheCaller, body: PromotionRequest | None = None
) -> WriteResults:
    """Write what the run has learned to memory. The source is set from what is cited."""
    return WriteResults(
        results=promotion.promote(services, caller, run_id, body or PromotionRequest())
    )


@router.post("/runs/{run_id}/finish")
def finish_run(
    run_id: str, body: FinishRequest, services: TheServices, caller: TheCaller
) -> FinishedRun:
    """`score` shows as `outcome_score` on what the run promoted."""
    return promotion.finish(services, caller, run_id, body)
