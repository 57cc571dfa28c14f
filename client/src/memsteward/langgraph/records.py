"""Read and write the records of a thread's run, within the service's limits on one request."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from memsteward.errors import NotFound
from memsteward.fields import RecordPut
from memsteward.langgraph import layout
from memsteward.langgraph.layout import Stored, Write
from memsteward.models import Record
from memsteward.operations import api
from memsteward.operations.records import Records
from memsteward.plans import Pages, Plan

LARGEST_PAGE = 500

_NAMES_AT_ONCE = 2000
_BYTES_AT_ONCE = 4 * 2**20


def read(run_id: str, names: Iterable[str]) -> Plan[dict[str, Record]]:
    found = {}
    for batch in _batches(names):
        records = yield from api.query_records(run_id, batch, page_size=LARGEST_PAGE)
        found.update({record.name: record for record in records})
    return found


def checkpoint(run_id: str, ns: str, checkpoint_id: str) -> Plan[Stored | None]:
    found = yield from api.query_records(
        run_id, [layout.name(layout.CHECKPOINTS, ns, checkpoint_id)]
    )
    return Stored.of(found[0]) if found else None


def newest_checkpoints(
    run_id: str, ns: str | None, page_size: int, up_to: str | None = None
) -> Pages[Record]:
    """Of one namespace, or of all. Those as old as `up_to` are included."""
    return Records.list_records.pages(
        run_id,
        layout.folder(layout.CHECKPOINTS, *([] if ns is None else [ns])),
        max_position=(up_to and layout.position(up_to)) or None,
        order="descending",
        page_size=min(page_size, LARGEST_PAGE),
    )


def all_checkpoints(run_id: str) -> Plan[list[Stored]]:
    """Newest first."""
    return list(map(Stored.of, (yield from newest_checkpoints(run_id, None, LARGEST_PAGE).whole())))


def writes_by_folder(records: Iterable[Record]) -> defaultdict[str, list[Write]]:
    """The writes among these records, each checkpoint's in the order that LangGraph applies."""
    writes = [Write.of(r) for r in records if r.name.startswith(layout.folder(layout.WRITES))]
    folders = defaultdict(list)
    for write in sorted(writes, key=lambda write: write.order):
        folders[write.folder].append(write)
    return folders


def put_in_order(run_id: str, puts: Sequence[RecordPut]) -> Plan[None]:
    """In as many batches as their size calls for, so put last what refers to the others."""
    batch: list[RecordPut] = []
    size = 0
    for put in puts:
        length = len(json.dumps(put)) if len(puts) > 1 else 0
        if batch and (size + length > _BYTES_AT_ONCE or len(batch) == _NAMES_AT_ONCE):
            yield from api.change_records(run_id, put=batch)
            batch, size = [], 0
        batch.append(put)
        size += length
    if batch:
        yield from api.change_records(run_id, put=batch)


def copy(source_run_id: str, target_run_id: str) -> Plan[None]:
    """An erasure may come between a read and its put, so the source is read until it is still."""
    copied: dict[str, int] = {}
    try:
        yield from api.change_records(target_run_id, copied_from=source_run_id)
        is_first = True
        while (yield from _copy_changes(source_run_id, target_run_id, copied, is_first)):
            is_first = False
    except NotFound:
        # The source may have been erased.
        yield from delete_in_order(target_run_id, reversed(copied))
        raise


def _copy_changes(source: str, target: str, copied: dict[str, int], is_first: bool) -> Plan[bool]:
    """Checkpoints have the highest positions, so each comes after what it refers to."""
    rest: Pages[Record] | None = Records.list_records.pages(source, page_size=LARGEST_PAGE)
    has_put = False
    while rest:
        page, rest = yield from rest.page()
        puts = []
        for record in page:
            state = hash(json.dumps(record.value))
            if is_first or copied.get(record.name, state) != state:
                copied[record.name], has_put = state, True
                puts.append(
                    RecordPut(name=record.name, value=record.value, position=record.position)
                )
        yield from put_in_order(target, puts)
    return has_put


def delete_in_order(run_id: str, names: Iterable[str]) -> Plan[None]:
    for batch in _batches(names):
        yield from api.change_records(run_id, delete=batch)


def _batches(names: Iterable[str]) -> Iterator[list[str]]:
    distinct = list(dict.fromkeys(names))
    for start in range(0, len(distinct), _NAMES_AT_ONCE):
        yield distinct[start : start + _NAMES_AT_ONCE]
