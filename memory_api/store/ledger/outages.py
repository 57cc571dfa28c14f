"""Keep requests from queueing for a bucket that is away."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from memory_api.core.bucket import BucketAway

log = logging.getLogger(__name__)

_T = TypeVar("_T")

_SLOW_SECONDS = 1
_REST_SECONDS = 0.5  # After a slow failure, so that all who queued behind it give up too.
_TURN_SECONDS = 0.1


class Breaker:
    """After a failure one caller at a time tries again, and the others fail at once."""

    def __init__(self) -> None:
        self._failure: BucketAway | None = None
        self._resting_until = 0.0
        self._trying = threading.Lock()

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    @contextmanager
    def calling(self) -> Iterator[None]:
        failure = self._failure
        if failure and (
            time.monotonic() < self._resting_until
            or not self._trying.acquire(timeout=_TURN_SECONDS)
        ):
            raise BucketAway(failure.url, failure.cause, was_refused=True)
        started = time.monotonic()
        try:
            yield
            self._failure = None
        except BucketAway as error:
            if not self._failure:
                log.error("%s", error)
            self._failure, now = error, time.monotonic()
            self._resting_until = now + _REST_SECONDS * (now - started > _SLOW_SECONDS)
            raise
        finally:
            if failure:
                self._trying.release()

    def call(self, repeatable: Callable[[], _T]) -> _T:
        with self.calling():
            return twice_if_quick(repeatable)


def twice_if_quick(repeatable: Callable[[], _T]) -> _T:
    """A dropped connection or a stray 500 is no outage."""
    started = time.monotonic()
    try:
        return repeatable()
    except BucketAway:
        if time.monotonic() - started > _SLOW_SECONDS:
            raise
    return repeatable()
