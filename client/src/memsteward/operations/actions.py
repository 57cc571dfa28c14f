from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, Unpack
from uuid import uuid4

from memsteward.binding import listing, operation
from memsteward.fields import Report
from memsteward.models import Action, ActionStatus, Claim
from memsteward.plans import Call, Pages, Plan, fetch, pages, path

_ACTION = "/v1/runs/{}/actions/{}"


class Actions:
    @operation
    def claim_action(
        self, run_id: str, key: str, tool: str, args: Any, *, needs_approval: bool = False
    ) -> Plan[Claim]:
        """Call the tool only if `may_act`, which is true for one claim of a key at most."""
        body = {"tool": tool, "args": args, "needs_approval": needs_approval}
        # By the claimant, the service tells a retry whose grant was lost from a rival's claim.
        reply = yield Call("PUT", path(_ACTION, run_id, key), {**body, "claimant": str(uuid4())})
        action = Action.model_validate(reply.json())
        return Claim(may_act=reply.status_code == HTTPStatus.CREATED, action=action)

    @operation
    def get_action(self, run_id: str, key: str) -> Plan[Action]:
        return fetch(Action, Call("GET", path(_ACTION, run_id, key)))

    @listing
    def list_actions(
        self, run_id: str, *, status: ActionStatus | None = None, page_size: int | None = None
    ) -> Pages[Action]:
        return pages(Action, path("/v1/runs/{}/actions", run_id), page_size, status=status)

    @operation
    def confirm_action(self, run_id: str, key: str, **report: Unpack[Report]) -> Plan[Action]:
        """The other system has accepted the call, but the work is not done yet."""
        return _tell("confirm", run_id, key, report)

    @operation
    def complete_action(self, run_id: str, key: str, **report: Unpack[Report]) -> Plan[Action]:
        return _tell("complete", run_id, key, report)

    @operation
    def fail_action(self, run_id: str, key: str, **report: Unpack[Report]) -> Plan[Action]:
        return _tell("fail", run_id, key, report)

    @operation
    def approve_action(self, run_id: str, key: str) -> Plan[Action]:
        """For the run's owner or an admin. The next claim may act."""
        return _tell("approve", run_id, key, {})

    @operation
    def reject_action(self, run_id: str, key: str) -> Plan[Action]:
        return _tell("reject", run_id, key, {})


def _tell(news: str, run_id: str, key: str, body: Mapping[str, Any]) -> Plan[Action]:
    return fetch(Action, Call("POST", path(_ACTION + "/{}", run_id, key, news), body))
