"""Search and redact large runs in a child process, to leave a server's interpreter to its requests.

A thread would not do: parsing megabytes of JSON cannot be interrupted, and even a thread that can
be makes a request wait at each of its reads and writes. The child does what any process of the
deployment may do, so it can die at any moment, and the server then does the work itself.
"""

import logging
import os
import pickle
import subprocess
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from pkgutil import resolve_name
from typing import Any
from uuid import UUID

from memory_api.core import child_process
from memory_api.core.logs import configure_logging, log_failure
from memory_api.ops.startup import open_services
from memory_api.store.caller import Caller
from memory_api.store.services import Call, Services

log = logging.getLogger(__name__)

_MOST_CHILDREN = 2
_NICENESS = 5  # Not more, since the child holds its owner's lock.


class RedactionProcesses:
    """For `Services.apart`. A tenant has one child at a time, which may do the work of the next."""

    def __init__(self, services: Services) -> None:
        self._settings = services.settings.model_copy(
            update={"database_url": services.database.url}
        )
        self._work_waits = services.work_waits
        self._turns: dict[UUID, threading.Lock] = defaultdict(threading.Lock)
        self._children = threading.Semaphore(_MOST_CHILDREN)

    def __call__(
        self, caller: Caller, call: Call, is_needed: Callable[[], bool]
    ) -> tuple[Any] | None:
        """The call's result, unless it failed or was not needed when its turn came."""
        with self._turns[caller.tenant.id], self._children:
            if not is_needed():
                return None
            # The child loads the tenant's keys itself.
            who = {f.name: getattr(caller, f.name) for f in fields(caller) if f.name != "tenant"}
            reply = _run(pickle.dumps((self._settings, caller.tenant.id, who, call)))
        if reply is None:
            log.warning("A redaction's process failed, so the server does its work.")
            return None
        result, has_left_work = pickle.loads(reply)
        if has_left_work:
            self._work_waits.set()
        return (result,)


def _run(job: bytes) -> bytes | None:
    """The job goes through a pipe, since it holds content and maybe the master key."""
    with (
        suppress(OSError),
        subprocess.Popen(
            child_process.command(__name__),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C lets a server finish its requests.
        ) as child,
    ):
        assert child.stdin and child.stdout
        child.stdin.write(job)
        child.stdin.flush()
        reply: bytes = child.stdout.read()
        return reply if child.wait() == 0 else None
    return None


def main() -> int:
    os.nice(_NICENESS)
    settings, tenant_id, who, call = child_process.receive()
    configure_logging(settings)
    with os.fdopen(os.dup(1), "wb") as reply:
        os.dup2(2, 1)  # Whatever a library prints stays out of the reply.
        try:
            with open_services(settings, joining=True) as services:
                caller = Caller(services.tenant(tenant_id), **who)
                result = resolve_name(call.name)(services, caller, *call.args, **call.kwargs)
                pickle.dump((result, services.work_waits.is_set()), reply)
        except Exception as error:  # Python's own report would quote its message.
            log_failure("Searching large runs", error)
            return 1
    return 0
