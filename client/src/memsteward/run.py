"""A run in progress, which keeps track of its own revision and lease."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, Unpack

from memsteward import errors
from memsteward.binding import listing, operation
from memsteward.drivers import Awaiting, Blocking
from memsteward.fields import Candidate, Names, RunFields, SearchFields, StepFields
from memsteward.models import Context, Hit, Message, RunView, WriteResult
from memsteward.operations import api
from memsteward.plans import Invoke, Pages, Plan, pages, path

_WHY_NOT: dict[str, type[errors.ActionNotPerformed]] = {
    "awaiting_approval": errors.AwaitingApproval,
    "failed": errors.ActionFailed,
}


def find_run(owner: str, external_id: str) -> Plan[RunView | None]:
    return next(iter((yield from api.list_runs(owner, external_id=external_id))), None)


def find_or_start_run(owner: str, task: str, **fields: Unpack[RunFields]) -> Plan[RunView]:
    external_id = fields.get("external_id")
    if external_id is None:
        return (yield from api.start_run(owner, task, **fields))
    if found := (yield from find_run(owner, external_id)):
        return found
    try:
        return (yield from api.start_run(owner, task, **fields))
    except errors.Conflict:
        # Another worker was quicker, unless the run is one that this key cannot open.
        if found := (yield from find_run(owner, external_id)):
            return found
        raise


class _RunInProgress:
    driver: Blocking | Awaiting

    def __init__(self, view: RunView) -> None:
        self.view = view
        self._lease: str | None = None

    @property
    def id(self) -> str:
        return self.view.id

    @property
    def state(self) -> Any:
        return self.view.state

    @operation
    def step(self, **step: Unpack[StepFields]) -> Plan[RunView]:
        """Append messages, a patch of the state and usage, together or not at all."""
        revision = self.view.revision
        self.view = yield from api.append_step(self.id, revision, lease=self._lease, **step)
        return self.view

    @operation
    def refresh(self) -> Plan[RunView]:
        """Catch up with other workers, as after `StaleRevision`, or with a redaction."""
        self.view = yield from api.get_run(self.id)
        return self.view

    @operation
    def lease(self, ttl_seconds: float) -> Plan[None]:
        """Take or renew the lease. Later steps carry it."""
        self._lease = (yield from api.take_lease(self.id, ttl_seconds, lease=self._lease)).lease

    @listing
    def messages(self) -> Pages[Message]:
        return pages(Message, path("/v1/runs/{}/messages", self.id), None)

    @operation
    def recall(
        self, query: str, owners: str | Names = (), **fields: Unpack[SearchFields]
    ) -> Plan[list[Hit]]:
        """Search, and record that this run read the results, so that erasure reaches it."""
        return api.recall(owners or self.view.owner, query, run_id=self.id, **fields)

    @operation
    def context(
        self,
        query: str | None = None,
        owners: str | Names = (),
        *,
        max_tokens: int | None = None,
        **fields: Unpack[SearchFields],
    ) -> Plan[Context]:
        """The run's task, state and recent messages, with the memories that bear on them."""
        owners = owners or self.view.owner
        return api.context(owners, query, max_tokens=max_tokens, run_id=self.id, **fields)

    @operation
    def act(
        self,
        key: str,
        tool: Callable[..., Any],
        args: Mapping[str, Any] | None = None,
        *,
        name: str | None = None,
        needs_approval: bool = False,
    ) -> Plan[Any]:
        """Call `tool(**args)` at most once for this key, and return its result as JSON.

        A repeat, from any process, returns the recorded result. If the tool raises, nobody knows
        whether it had its effect, so the action stays open and a repeat raises `ActionInDoubt`.
        """
        if inspect.iscoroutinefunction(tool) and isinstance(self.driver, Blocking):
            raise TypeError("An async tool needs an AsyncClient.")
        args = dict(args or {})
        name = name or getattr(tool, "__name__", None) or type(tool).__name__
        claim = yield from api.claim_action(self.id, key, name, args, needs_approval=needs_approval)
        if claim.may_act:
            result = yield Invoke(partial(tool, **args))
            return (yield from api.complete_action(self.id, key, result=result)).result
        if claim.action.status == "completed":
            return claim.action.result
        raise _WHY_NOT.get(claim.action.status, errors.ActionInDoubt)(claim.action)

    @operation
    def promote(
        self, candidates: Sequence[Candidate] | None = None, *, episodes: bool | None = None
    ) -> Plan[list[WriteResult]]:
        return api.promote(self.id, candidates, episodes=episodes)

    @operation
    def finish(
        self,
        status: Literal["succeeded", "failed"] = "succeeded",
        *,
        score: float | None = None,
        promote: bool | None = None,
        episodes: bool | None = None,
    ) -> Plan[RunView]:
        self.view = yield from api.finish_run(
            self.id, status, score=score, promote=promote, episodes=episodes, lease=self._lease
        )
        return self.view

    def leaving(self, error: Exception | None) -> Plan[None]:
        """The end of a `with` block. After an error, a run that may be resumed stays open."""
        is_resumable = self.view.external_id or isinstance(error, errors.ActionNotPerformed)
        is_anothers = isinstance(error, errors.Conflict) and error.code != "run_exhausted"
        if self.view.finished_at or (error and (is_resumable or is_anothers)):
            return
        try:
            status: Literal["succeeded", "failed"] = "failed" if error else "succeeded"
            self.view = yield from api.finish_run(self.id, status, lease=self._lease)
        except errors.MemstewardError as failure:
            if error is None:
                raise
            error.add_note(f"The run could not be marked as failed: {failure}")


class Run(_RunInProgress):
    driver: Blocking

    def __init__(self, driver: Blocking, view: RunView) -> None:
        super().__init__(view)
        self.driver = driver


class AsyncRun(_RunInProgress):
    driver: Awaiting

    def __init__(self, driver: Awaiting, view: RunView) -> None:
        super().__init__(view)
        self.driver = driver
