"""`user:` and `app:` state: the records of one run of that owner, which is never finished."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from google.adk.sessions import State

from memsteward.adk import codec
from memsteward.adk.names import app_owner, owner_name
from memsteward.fields import Names, RecordPut
from memsteward.operations import api
from memsteward.plans import Plan
from memsteward.run import find_or_start_run, find_run

_EXTERNAL_ID = "adk:state"
_TASK = "State that ADK sessions share."


def read(owner: str) -> Plan[dict[str, Any]]:
    """The keys have their prefix."""
    if (run := (yield from find_run(owner, _EXTERNAL_ID))) is None:
        return {}
    records = yield from api.list_records(run.id, page_size=500)
    return {unquote(record.name): codec.decode(record.value) for record in records}


def unshared(state: Mapping[str, Any]) -> dict[str, Any]:
    """The part that is stored with one session."""
    elsewhere = (State.APP_PREFIX, State.USER_PREFIX, State.TEMP_PREFIX)
    return {key: value for key, value in state.items() if not key.startswith(elsewhere)}


def prepare(
    app_name: str, user_id: str, delta: Mapping[str, Any], readers: Names
) -> Plan[dict[str, list[RecordPut]]]:
    """What to put into which run. Call it before the session changes.

    Then a refusal changes nothing, and an erasure in between is not followed by a fresh copy.
    """
    owners = {
        State.APP_PREFIX: app_owner(app_name),
        State.USER_PREFIX: owner_name(app_name, user_id),
    }
    changes = {}
    for prefix, owner in owners.items():
        puts: list[RecordPut] = [
            {"name": quote(key, safe=":"), "value": codec.encode(value)}
            for key, value in delta.items()
            if key.startswith(prefix)
        ]
        if puts:
            found = find_or_start_run(owner, _TASK, external_id=_EXTERNAL_ID, readers=readers)
            changes[(yield from found).id] = puts
    return changes


def write(changes: Mapping[str, list[RecordPut]]) -> Plan[None]:
    for run_id, puts in changes.items():
        yield from api.change_records(run_id, put=puts)
