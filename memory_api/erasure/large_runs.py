"""Hand a use case that would search large runs to another process, which begins it anew."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar, cast

from memory_api.core.settings import MIB
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.services import Call, Services
from memory_api.store.tables.erasure import RedactionTask
from memory_api.store.transaction import Transaction

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# Less is searched in a fraction of the time that a process takes to start.
LARGE_BYTES = MIB


class _Large(Exception):
    pass


def leave_if_large(tx: Transaction, tasks: Collection[RedactionTask]) -> None:
    """Ends a use case that is marked `apart_if_large`, which must have committed no change yet."""
    if tx.caller.leaves_large_runs:
        with queries.memories.including_unreadable(tx):
            size = queries.redactions.bytes_in(tx, (task.ref for task in tasks))
        if size >= LARGE_BYTES:
            raise _Large


def apart_if_large(
    function: Callable[Concatenate[Services, Caller, _Arguments], _Result],
) -> Callable[Concatenate[Services, Caller, _Arguments], _Result]:
    """Goes under `use_case`. Its arguments and result are pickled, unless another one calls it."""

    @wraps(function)
    def choosing(
        services: Services, caller: Caller, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> _Result:
        if services.apart is None or caller.leaves_large_runs is not None:
            return function(services, caller, *args, **kwargs)
        with suppress(_Large):
            return function(services, replace(caller, leaves_large_runs=True), *args, **kwargs)
        if answer := services.apart(caller, Call.of(function, *args, **kwargs), lambda: True):
            return cast(_Result, answer[0])
        return function(services, replace(caller, leaves_large_runs=False), *args, **kwargs)

    return choosing
