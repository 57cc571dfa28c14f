"""Run a use case again after a deadlock, or after finishing a redaction that it met."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from memory_api.db.pool import Contended
from memory_api.erasure.redaction.restatements import Unjudged
from memory_api.erasure.redaction.service import clear_backlog
from memory_api.store.caller import Caller
from memory_api.store.queries.redactions import Unredacted
from memory_api.store.services import Services

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_ATTEMPTS = 4


def use_case(
    function: Callable[Concatenate[Services, Caller, _Arguments], _Result],
) -> Callable[Concatenate[Services, Caller, _Arguments], _Result]:
    """For every function that an interface calls for a caller. A test fails on one without it."""

    @wraps(function)
    def retrying(
        services: Services, caller: Caller, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> _Result:
        for _ in range(_ATTEMPTS):
            try:
                return function(services, caller, *args, **kwargs)
            except Unredacted as behind:
                with suppress(Contended):
                    clear_backlog(services, caller.tenant, behind.spaces)
                    caller = caller.past_redactions_in(behind.spaces)
            except Unjudged as late:
                late.judge(services)
            except Contended:
                continue
        raise Contended

    return retrying
