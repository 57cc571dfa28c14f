"""A session's items as the records of a run, in the order that they were put. These are plans."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import uuid4

from memsteward import redactable
from memsteward.errors import NotFound
from memsteward.fields import RecordPut
from memsteward.models import Record, RunView
from memsteward.operations import api
from memsteward.operations.records import Records
from memsteward.plans import Pages, Plan
from memsteward.redactable import FIXED
from memsteward.run import find_or_start_run, find_run

Item = dict[str, Any]

_TASK = "A session of the OpenAI Agents SDK."
_PREFIX = "openai-agents:"
_ITEMS, _CONVERSATIONS = "items/", "conversations/"
_PAGE = 500
# What the API needs to take an item back, and what holds nobody's words.
STRUCTURE = {"type", "role", "id", "call_id", "status", "phase", "encrypted_content"}
_BLOCKS = {"content", "summary", "output", "annotations"}


def find(owner: str, session_id: str) -> Plan[RunView | None]:
    return find_run(owner, _PREFIX + session_id)


def find_or_start(owner: str, session_id: str) -> Plan[RunView]:
    return find_or_start_run(owner, _TASK, external_id=_PREFIX + session_id)


def append(run: RunView, items: Sequence[Item], conversation_run: str | None) -> Plan[None]:
    """All or none. Random names keep two writers from replacing each other's items."""
    put: list[RecordPut] = [{"name": _ITEMS + uuid4().hex, "value": _encode(i)} for i in items]
    if conversation_run:
        name = _CONVERSATIONS + conversation_run
        put.append({"name": name, "value": {FIXED: conversation_run}, "if_absent": True})
    yield from api.change_records(run.id, put=put)


def latest(run: RunView, limit: int | None) -> Plan[list[Item]]:
    return [redactable.decode(each.value) for each in reversed((yield from _newest(run, limit)))]


def pop(run: RunView) -> Plan[Item | None]:
    while newest := (yield from _newest(run, 1)):
        # If nothing was deleted, another caller got this one.
        if (yield from api.change_records(run.id, delete=[newest[0].name])).deleted:
            item: Item = redactable.decode(newest[0].value)
            return item
    return None


def delete(run: RunView) -> Plan[None]:
    """The conversation's log goes first, since only this run says where that is."""
    logs = yield from api.list_records(run.id, _CONVERSATIONS)
    for run_id in [*(redactable.decode(log.value) for log in logs), run.id]:
        with suppress(NotFound):
            yield from api.delete_run(run_id)


def _newest(run: RunView, limit: int | None) -> Plan[list[Record]]:
    size = min(limit or _PAGE, _PAGE)
    listed = Records.list_records.pages(run.id, _ITEMS, order="descending", page_size=size)
    # A model reads them, so not even the owner's key is to be shown what was withdrawn.
    for_model = replace(listed.call, headers={"Memsteward-Used-By-Model": "true"})
    rest: Pages[Record] | None = replace(listed, call=for_model)
    found: list[Record] = []
    while rest and (limit is None or len(found) < limit):
        records, rest = yield from rest.page()
        found += records
    return found[:limit]


def _encode(value: Any, is_item: bool = True) -> Any:
    """Only an item and its blocks have structure. In a tool's own data, an `id` may be anything."""
    if isinstance(value, list):
        return [_encode(each, is_item) for each in value]
    if not isinstance(value, dict):
        return value
    if redactable.needs_pairs(value):
        return redactable.pairs([[name, _encode(each, False)] for name, each in value.items()])
    is_call = str(value.get("type")).endswith("_call")
    fixed = (STRUCTURE | {"name"} if is_call else STRUCTURE) if is_item else set()
    return {
        name: {FIXED: each}
        if name in fixed and isinstance(each, str)
        else _encode(each, is_item and name in _BLOCKS)
        for name, each in value.items()
    }
