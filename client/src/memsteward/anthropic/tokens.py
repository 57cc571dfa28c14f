"""Carry out a plan with no more rights than a token for one owner has."""

from dataclasses import replace
from typing import Any

from memsteward.errors import Forbidden, Unauthenticated
from memsteward.operations import api
from memsteward.plans import Call, Plan, T


class AsToken:
    def __init__(self, owner: str) -> None:
        self._owner = owner
        self._headers: dict[str, str] | None = None

    def __call__(self, plan: Plan[T]) -> Plan[T]:
        resume, outcome = plan.send, None
        while True:
            try:
                call = resume(outcome)
            except StopIteration as end:
                result: T = end.value
                return result
            assert isinstance(call, Call)
            try:
                resume, outcome = plan.send, (yield from self._send(call))
            except Exception as error:
                resume, outcome = plan.throw, error

    def _send(self, call: Call) -> Plan[Any]:
        if self._headers:
            try:
                return (yield replace(call, headers=self._headers))
            except (Unauthenticated, Forbidden):
                pass  # It has expired, or an erasure took its owner. Any other cause recurs below.
        self._headers = yield from self._narrowed()
        return (yield replace(call, headers=self._headers))

    def _narrowed(self) -> Plan[dict[str, str]]:
        key = yield from api.whoami()
        if key.role == "user":  # A user makes no tokens.
            return {"Memsteward-Used-By-Model": "true"}
        token = yield from api.create_token(
            self._owner, read_only=self._owner in key.read_owners or None
        )
        return {"Authorization": f"Bearer {token.key}"}
