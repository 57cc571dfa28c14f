"""Everything that the client raises of its own."""

from http import HTTPStatus
from typing import Any

import httpx

from memsteward.models import Action, Reason, WriteResult


class MemstewardError(Exception):
    """The root of these errors."""


class Unreachable(MemstewardError):
    """No whole reply came. Unless `maybe_done` is false, the request may have been carried out."""

    def __init__(self, message: str, maybe_done: bool = True) -> None:
        super().__init__(message)
        self.maybe_done = maybe_done


class ApiError(MemstewardError):
    """The service refused a request. `code` is stable, and `problem` is the whole reply."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem)
        self.problem = problem
        self.status: int = problem["status"]
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})"


class Unauthenticated(ApiError):
    """The key is unknown, revoked or expired."""


class Forbidden(ApiError):
    """The key may not act for that owner, or use that route."""


class NotFound(ApiError):
    """There is no such id, or it is erased, expired or closed to this key."""


class Conflict(ApiError):
    """The request conflicts with what is stored."""


class StaleRevision(Conflict):
    """Someone else made a change first. Read again, then retry."""


class Gone(ApiError):
    """The result of a repeated request has since been erased."""


class TooLarge(ApiError):
    """The request, or a field of it, is past a limit."""


class Invalid(ApiError):
    """The request is not valid."""


class Rejected(Invalid):
    """The write policy refused a memory, and nothing was kept."""

    @classmethod
    def of(cls, result: WriteResult) -> "Rejected":
        """For an item of a batch, which the service reports instead of refusing the request."""
        rules = ", ".join(reason.rule for reason in result.reasons if reason.action == "reject")
        detail = f"The write was rejected by the rule {rules}, and nothing was kept."
        problem = {"status": 422, "code": "policy_rejected", "detail": detail}
        return cls({**problem, **result.model_dump()})

    @property
    def reasons(self) -> list[Reason]:
        return [Reason.model_validate(reason) for reason in self.problem.get("reasons", [])]


class TooFast(ApiError):
    """The key was still over its rate after the last retry."""


class Unavailable(ApiError):
    """The service was still unable to work after the last retry."""


class HeldForReview(MemstewardError):
    """An adapter's write is kept, but will not be served until it is approved."""

    def __init__(self, result: WriteResult) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        rules = ", ".join(r.rule for r in self.result.reasons if r.action == "review")
        return f"The write waits for review, by the rule {rules}."


class ActionNotPerformed(MemstewardError):
    """`Run.act` has no result to give, and did not call the tool."""

    def __init__(self, action: Action) -> None:
        super().__init__(action)
        self.action = action

    def __str__(self) -> str:
        return type(self).__doc__ or ""


class AwaitingApproval(ActionNotPerformed):
    """The action waits for its owner or an admin. Repeat the call once it is approved."""


class ActionInDoubt(ActionNotPerformed):
    """The action was begun and has no outcome yet. Find out, then complete it or fail it."""


class ActionFailed(ActionNotPerformed):
    """The action failed or was refused. To try again, use another key."""


_BY_CODE: dict[str, type[ApiError]] = {"stale_revision": StaleRevision, "policy_rejected": Rejected}
_BY_STATUS: dict[int, type[ApiError]] = {
    HTTPStatus.UNAUTHORIZED: Unauthenticated,
    HTTPStatus.FORBIDDEN: Forbidden,
    HTTPStatus.NOT_FOUND: NotFound,
    HTTPStatus.CONFLICT: Conflict,
    HTTPStatus.GONE: Gone,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: TooLarge,
    HTTPStatus.UNPROCESSABLE_ENTITY: Invalid,
    HTTPStatus.TOO_MANY_REQUESTS: TooFast,
    HTTPStatus.BAD_GATEWAY: Unavailable,
    HTTPStatus.SERVICE_UNAVAILABLE: Unavailable,
    HTTPStatus.GATEWAY_TIMEOUT: Unavailable,
}


def refusal(reply: httpx.Response) -> ApiError:
    """The error for a reply, which may be a proxy's page and not a problem."""
    status = reply.status_code
    try:
        problem = reply.json()
    except ValueError:
        problem = None
    if isinstance(problem, dict) and all(
        isinstance(problem.get(name), str) for name in ("code", "detail")
    ):
        kind = _BY_CODE.get(problem["code"]) or _BY_STATUS.get(status, ApiError)
        return kind({**problem, "status": status})
    # A stranger's 404 says nothing of what memsteward holds, so it must not read as `NotFound`.
    kind = ApiError if status == HTTPStatus.NOT_FOUND else _BY_STATUS.get(status, ApiError)
    detail = "The reply did not come from memsteward. Check the URL, and any proxy before it."
    return kind({"status": status, "code": "unexpected_reply", "detail": detail})
