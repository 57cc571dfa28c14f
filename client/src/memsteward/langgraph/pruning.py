"""Delete checkpoints without changing the state of those that stay."""

from collections.abc import Callable, Iterator

from memsteward.fields import RecordPut
from memsteward.langgraph import history, layout, records
from memsteward.langgraph.layout import Histories, Stored
from memsteward.plans import Plan
from memsteward.redactable import FIXED

# LangGraph's own channels, which are never rebuilt from their writes.
_INTERNAL = ("__", "branch:", "join:")


def all_but_the_latest(newest_first: list[Stored]) -> list[Stored]:
    latest = {checkpoint.ns: checkpoint.id for checkpoint in reversed(newest_first)}
    return [checkpoint for checkpoint in newest_first if checkpoint.id != latest[checkpoint.ns]]


def delete_checkpoints(run_id: str, choose: Callable[[list[Stored]], list[Stored]]) -> Plan[None]:
    """Only what the chosen checkpoints refer to is deleted, so a running graph loses nothing."""
    checkpoints = yield from records.all_checkpoints(run_id)
    doomed = {checkpoint.name: checkpoint for checkpoint in choose(checkpoints)}
    if not doomed:
        return
    kept = [checkpoint for checkpoint in checkpoints if checkpoint.name not in doomed]
    stored = yield from history.stored_histories(run_id)
    new: dict[str, Histories] = {}
    for checkpoint in kept:
        if layout.name(layout.CHECKPOINTS, checkpoint.ns, checkpoint.parent_id) in doomed:
            ancestry = history.Ancestry(run_id, [c for c in checkpoints if c.ns == checkpoint.ns])
            channels = yield from _without_value(run_id, checkpoint)
            traced = yield from history.trace(run_id, checkpoint, channels, ancestry, stored)
            new[checkpoint.history_name] = traced.histories
    puts: list[RecordPut] = [{"name": name, "value": {FIXED: new[name]}} for name in new]
    yield from records.put_in_order(run_id, puts)

    needed = {name for checkpoint in kept for name in _references(checkpoint, stored | new)}
    owned = [name for checkpoint in doomed.values() for name in _references(checkpoint, stored)]
    # A folder that holds a needed write is deleted a write at a time, or not at all.
    shared = {_folder_of(name) for name in needed if not name.endswith("/")}.intersection(owned)
    owned += yield from records.read(run_id, shared)
    spared = needed | shared
    unneeded = [name for name in owned if name not in spared and _folder_of(name) not in needed]
    # Checkpoints first: if this is cut short, none is left without its values.
    yield from records.delete_in_order(run_id, [*doomed, *unneeded])


def _without_value(run_id: str, checkpoint: Stored) -> Plan[list[str]]:
    """A checkpoint does not say which are its delta channels, so any of these may be one."""
    names = {c: n for c, n in checkpoint.value_names().items() if not c.startswith(_INTERNAL)}
    present = yield from records.read(run_id, names.values())
    return [channel for channel, name in names.items() if name not in present]


def _references(checkpoint: Stored, histories: dict[str, Histories]) -> Iterator[str]:
    yield checkpoint.writes_folder
    yield from checkpoint.value_names().values()
    if checkpoint.history_name in histories:
        yield checkpoint.history_name
        yield from history.referred_to(histories[checkpoint.history_name])


def _folder_of(write_name: str) -> str:
    return layout.folder(*layout.segments_of(write_name)[:3])
