from collections.abc import Sequence
from typing import Literal, Unpack

from memsteward.binding import listing, operation
from memsteward.fields import Candidate, RunFields, StepFields, Time
from memsteward.models import ChildRun, Lease, Message, RunStatus, RunView, WriteResult
from memsteward.operations.records import Order
from memsteward.plans import Call, Pages, Plan, fetch, given, pages, path


class Runs:
    @operation
    def start_run(self, owner: str, task: str, **fields: Unpack[RunFields]) -> Plan[RunView]:
        return fetch(RunView, Call("POST", "/v1/runs", {"owner": owner, "task": task, **fields}))

    @operation
    def get_run(self, run_id: str, revision: int | None = None) -> Plan[RunView]:
        """The run now, or as it was at a revision."""
        call = Call("GET", path("/v1/runs/{}", run_id), query={"revision": revision})
        return fetch(RunView, call)

    @listing
    def list_runs(
        self,
        owner: str | None = None,
        *,
        external_id: str | None = None,
        status: RunStatus | None = None,
        expires_before: Time | None = None,
        page_size: int | None = None,
    ) -> Pages[RunView]:
        """Newest first."""
        query = given(owner=owner, external_id=external_id, status=status)
        return pages(RunView, "/v1/runs", page_size, expires_before=expires_before, **query)

    @operation
    def delete_run(self, run_id: str) -> Plan[None]:
        """End the run as expiry would: what it promoted stays."""
        yield Call("DELETE", path("/v1/runs/{}", run_id))

    @operation
    def append_step(
        self,
        run_id: str,
        expected_revision: int,
        *,
        lease: str | None = None,
        idempotency_key: str | None = None,
        **step: Unpack[StepFields],
    ) -> Plan[RunView]:
        body = given(expected_revision=expected_revision, lease=lease, **step)
        steps = path("/v1/runs/{}/steps", run_id)
        return fetch(RunView, Call("POST", steps, body, idempotency_key=idempotency_key))

    @listing
    def list_messages(
        self, run_id: str, *, order: Order | None = None, page_size: int | None = None
    ) -> Pages[Message]:
        """Oldest first, unless `order` is `descending`."""
        return pages(Message, path("/v1/runs/{}/messages", run_id), page_size, order=order)

    @listing
    def list_children(self, run_id: str, *, page_size: int | None = None) -> Pages[ChildRun]:
        return pages(ChildRun, path("/v1/runs/{}/children", run_id), page_size)

    @operation
    def take_lease(
        self, run_id: str, ttl_seconds: float, *, lease: str | None = None
    ) -> Plan[Lease]:
        """Keep other workers from adding steps. Pass the `lease` that is held to renew it."""
        body = given(ttl_seconds=ttl_seconds, lease=lease)
        return fetch(Lease, Call("POST", path("/v1/runs/{}/lease", run_id), body))

    @operation
    def promote(
        self,
        run_id: str,
        candidates: Sequence[Candidate] | None = None,
        *,
        messages: Sequence[int] | None = None,
        episodes: bool | None = None,
        only_new: bool | None = None,
    ) -> Plan[list[WriteResult]]:
        """Write long-term memories from a run: by default, the user's lasting statements."""
        body = given(candidates=candidates, messages=messages, episodes=episodes, only_new=only_new)
        reply = yield Call("POST", path("/v1/runs/{}/promote", run_id), body)
        return [WriteResult.model_validate(result) for result in reply.json()["results"]]

    @operation
    def finish_run(
        self,
        run_id: str,
        status: Literal["succeeded", "failed"] = "succeeded",
        *,
        score: float | None = None,
        promote: bool | None = None,
        episodes: bool | None = None,
        lease: str | None = None,
    ) -> Plan[RunView]:
        body = given(status=status, score=score, promote=promote, episodes=episodes, lease=lease)
        return fetch(RunView, Call("POST", path("/v1/runs/{}/finish", run_id), body))
