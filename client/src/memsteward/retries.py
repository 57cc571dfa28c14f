"""Send a call until it is answered, where sending it again is safe."""

import random
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from itertools import count
from uuid import uuid4

import httpx

from memsteward.errors import MemstewardError, NotFound, TooFast, Unavailable, Unreachable, refusal
from memsteward.plans import Call, Pause, Plan, Send

_NEVER_SENT = (
    httpx.ConnectError,
    httpx.ConnectTimeout,
    httpx.PoolTimeout,
    httpx.UnsupportedProtocol,
)


@dataclass(frozen=True)
class Retries:
    """Pauses double from `first_pause`, with jitter. None is longer than `longest_pause`."""

    attempts: int = 5
    first_pause: float = 0.5
    longest_pause: float = 30.0

    def exchange(self, call: Call) -> Plan[httpx.Response]:
        if call.method == "POST" and call.idempotency_key is None:
            call = replace(call, idempotency_key=str(uuid4()))
        maybe_done = False
        for attempt in count(1):
            error: MemstewardError
            try:
                reply: httpx.Response = yield Send(call)
            except httpx.RequestError as fault:
                maybe_done |= not isinstance(fault, _NEVER_SENT)
                error, asked = unreachable(fault, maybe_done), 0.0
            else:
                if reply.is_success:
                    return reply
                error, asked = refusal(reply), _retry_after(reply)
                if maybe_done and call.method == "DELETE" and isinstance(error, NotFound):
                    return httpx.Response(HTTPStatus.NO_CONTENT)  # The lost attempt deleted it.
                if not isinstance(error, TooFast | Unavailable):
                    break
                # A database may go away just as it commits. Only a rate limit is a sure refusal.
                maybe_done |= isinstance(error, Unavailable)
            is_unsafe = maybe_done and not call.repeatable
            if is_unsafe or attempt >= self.attempts or asked > self.longest_pause:
                break
            backoff = min(self.first_pause * 2 ** min(attempt - 1, 32), self.longest_pause)
            yield Pause(max(asked, backoff * random.uniform(0.5, 1)))
        raise error


def unreachable(fault: httpx.RequestError, maybe_done: bool = True) -> Unreachable:
    error = Unreachable(f"memsteward did not answer ({type(fault).__name__}).", maybe_done)
    error.__cause__ = fault
    return error


def _retry_after(reply: httpx.Response) -> float:
    """The header gives seconds or a date. One that gives neither asks for nothing."""
    header = reply.headers.get("retry-after", "").strip()
    if header.isdecimal():
        return float(header)
    try:
        return (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return 0.0
