"""Change a run's records in one batch, and list them."""

from typing import Any

from memory_api.core.errors import Forbidden, Invalid
from memory_api.core.json_text import to_json
from memory_api.core.paging import Page, PageRequest
from memory_api.core.settings import MIB, Settings
from memory_api.core.validation import check_json
from memory_api.erasure.destroy import retire
from memory_api.erasure.redaction.late_writes import Guards
from memory_api.erasure.retry import use_case
from memory_api.runs import deadlines, leases, masking
from memory_api.runs.records import written_back
from memory_api.runs.records.schemas import (
    ChangeCounts,
    RecordChanges,
    RecordPut,
    RecordQuery,
    RecordView,
)
from memory_api.store import idempotency, queries
from memory_api.store.caller import Caller
from memory_api.store.sealing import seal, unseal_all
from memory_api.store.services import Services
from memory_api.store.tables.lineage import Edge
from memory_api.store.tables.owners import OWNER_ID
from memory_api.store.tables.runs import Run, RunRecord
from memory_api.store.transaction import Transaction
from retention.cascade import Node

# Values can be large, so a page ends early once it holds this much.
_PAGE_BYTES = 16 * MIB


@use_case
def change(services: Services, caller: Caller, run_id: str, changes: RecordChanges) -> ChangeCounts:
    """Records can be deleted after their run has ended, but no longer put."""
    limits = services.settings
    for index, put in enumerate(changes.put):
        _check_value(limits, index, put.value)

    def perform() -> ChangeCounts:
        with services.transaction(caller) as tx:
            space, run = queries.runs.load(tx, run_id, to_change=True)
            leases.require_holder(tx, run, changes.lease)
            if changes.put:
                queries.runs.require_running(run)
            if changes.copied_from is not None:
                _link_copy(tx, changes.copied_from, run)
            deleted = queries.run_records.selected(tx, run, changes.delete)
            sent = _as_stored(tx, limits, run, changes.put, deleted)
            _remove(tx, run, deleted)
            added = _put(tx, run, changes.put, sent)
            if added:
                deadlines.record_change(
                    tx,
                    space,
                    run,
                    record_count=run.record_count + added,
                    has_token_records=run.has_token_records or caller.grant.is_token,
                )
            counts = ChangeCounts(put=added, deleted=len(deleted))
            tx.audit("run.records.change", [run_id], **counts.model_dump())
            idempotency.save(tx, counts.model_dump())
            return counts

    def replay(tx: Transaction, counts: Any) -> ChangeCounts:
        queries.runs.load_again(tx, run_id)
        return ChangeCounts(**counts)

    return idempotency.once(services, caller, perform, replay)


@use_case
def list_records(
    services: Services, caller: Caller, run_id: str, query: RecordQuery, page: PageRequest
) -> Page[RecordView]:
    with services.transaction(caller) as tx:
        _, run = queries.runs.load(tx, run_id)
        rows, cursor = queries.run_records.page(
            tx,
            run,
            page,
            query.names,
            max_position=query.max_position,
            ascending=query.order == "ascending",
            max_bytes=_PAGE_BYTES,
        )
        tx.audit("run.records.read", [run_id], records=len(rows))
        payloads = masking.for_caller(tx, run).records(rows, unseal_all(tx, rows))
        items = [
            RecordView(**payload, position=row.position, created_at=row.created_at)
            for row, payload in zip(rows, payloads, strict=True)
        ]
    return Page(items=items, next_cursor=cursor)


def _check_value(limits: Settings, index: int, value: Any) -> None:
    size, depth = limits.max_state_bytes, limits.max_json_depth
    check_json(f"put[{index}].value", value, max_bytes=size, max_depth=depth)


def _link_copy(tx: Transaction, source_id: str, run: Run) -> None:
    """The copy is made from its source, and has read all that the source has."""
    source = queries.runs.load(tx, source_id)[1]
    sources = {Node("run", *source.ref)}
    while True:
        tx.lock(shared={node.space for node in sources})
        queries.runs.load(tx, source_id)  # It may have been erased before the lock was held.
        links = queries.lineage.into(tx, [source.ref])
        found = {
            queries.lineage.source_of(link)
            for link in links
            if link.source_type == "memory" or _is_copying(link, source)
        }
        if found <= sources:
            break
        sources |= found
    copy = Node("run", *run.ref)
    if source.space != run.space:
        # No run has this id, so the edge outlasts the source, and its owner's erasures follow it.
        found.add(Node("run", source.space, OWNER_ID))
    queries.lineage.link_all(tx, {*found, Node("run", *source.ref)} - {copy}, copy)


def _is_copying(link: Edge, run: Run) -> bool:
    is_parent = link.source == (run.parent_space, run.parent_id)
    return link.source_type == "run" and not (is_parent or link.is_bridge)


def _as_stored(
    tx: Transaction, limits: Settings, run: Run, puts: list[RecordPut], deleted: list[RunRecord]
) -> list[Any]:
    sent, payloads, grown = [{"name": put.name, "value": put.value} for put in puts], [], 0
    for index, payload in enumerate(written_back.records(tx, run, sent, deleted) if sent else ()):
        if payload is not sent[index]:
            _check_value(limits, index, payload["value"])
            # A short mask can stand for a long text, and a batch can repeat it.
            grown += len(to_json(payload)) - len(to_json(sent[index]))
            if grown > limits.max_body_bytes:
                raise Invalid.field("put", "stands for more than one request may hold")
        payloads.append(payload)
    return payloads


def _put(tx: Transaction, run: Run, puts: list[RecordPut], sent: list[Any]) -> int:
    """A replaced record is removed like a deleted one, so that no backup can open its old value."""
    names = queries.run_records.Names(tx, run)
    found = queries.run_records.selected(tx, run, [put.name for put in puts])
    stored = {row.name_hashes: row for row in found}
    effective: dict[bytes, int] = {}
    for number, put in enumerate(puts):
        hashes = names.hashes(put.name)
        if not (put.if_absent and (hashes in stored or hashes in effective)):
            effective[hashes] = number
    _remove(tx, run, [row for hashes, row in stored.items() if hashes in effective])
    if not effective:
        return 0
    guards = Guards(tx, run)
    payloads = guards.redact([sent[n] for n in effective.values()], RunRecord.shape, "state")
    for index, (hashes, number) in enumerate(effective.items()):
        row = RunRecord.new(
            **RunRecord.address(run),
            number=run.record_count + 1 + index,
            name_hashes=hashes,
            position=puts[number].position,
            by_token=tx.caller.grant.in_model_hands,
            created_at=tx.now,
        )
        tx.add(seal(tx, row, guards.with_alias(tx, row, payloads[index])))
    return len(effective)


def _remove(tx: Transaction, run: Run, rows: list[RunRecord]) -> None:
    # A framework keeps a user's messages in records, which have no history.
    if tx.caller.grant.in_model_hands and not all(row.by_token for row in rows):
        raise Forbidden("A token may replace or delete only records that a token put. Use a key.")
    if rows:
        retire(tx, run.space, rows)
        queries.run_records.delete(tx, run, rows)
