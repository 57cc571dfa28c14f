"""Stream an owner's export, table by table as the registry lists them."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from memory_api.core.errors import Forbidden
from memory_api.erasure.redaction import service as redaction
from memory_api.erasure.retry import use_case
from memory_api.governance.export.exporters import EXPORTERS, Exporter, Line
from memory_api.store import queries
from memory_api.store.caller import Caller, Space
from memory_api.store.services import Services
from memory_api.store.tables.base import Row, SpaceRow
from memory_api.store.tables.governance import HeldCopy
from memory_api.store.tables.memories import CacheEntry, Revision
from memory_api.store.tables.registry import TABLES
from memory_api.store.tables.runs import Context
from memory_api.store.transaction import Transaction

# JSON allows these unescaped, but many readers take each for the end of a line.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


@use_case
def export(
    services: Services, caller: Caller, owner: str, *, held: bool = False
) -> Iterator[bytes]:
    """Check access at once, then read as the result is iterated. No connection is held idle."""
    space = begin(services, caller, owner, held=held)
    return _with_last_line(batches(services, caller, space, held))


def begin(services: Services, caller: Caller, owner: str, *, held: bool = False) -> Space:
    if not caller.grant.governs(owner):
        raise Forbidden("Only an admin or the owner may export.")
    if held:
        caller.require_role("admin")
    space = caller.space_to_read(owner)
    redaction.clear_backlog(services, caller.tenant, [space.id])
    with services.transaction(caller) as tx:
        tx.audit("owner.export", [str(space.id)], held=int(held))
    return space


def _with_last_line(found: Iterator[list[Line | None]]) -> Iterator[bytes]:
    """End with a summary line, so that a reader can tell when a stream was cut short."""
    counts, damaged, checksum = Counter[str](), 0, hashlib.sha256()
    for batch in found:
        lines = [line for line in batch if line]
        damaged += len(batch) - len(lines)
        counts.update(line["type"] for line in lines)
        if chunk := b"".join(map(_encoded, lines)):
            checksum.update(chunk)
            yield chunk
    summary = {"complete": not damaged, "counts": counts, "damaged": damaged}
    yield _encoded({"type": "end", **summary, "sha256": checksum.hexdigest()})


def batches(
    services: Services,
    caller: Caller,
    space: Space,
    held: bool = False,
    tables: Iterable[type[Row]] = TABLES,
) -> Iterator[list[Line | None]]:
    for table in tables:
        if table.rules.export is None:
            continue
        assert issubclass(table, SpaceRow)
        exporter, last = EXPORTERS[table.rules.export], None
        while caller.is_admin or not exporter.admins_only:
            with services.transaction(caller, space) as tx:
                # Or a row that is erased between two statements would look damaged.
                tx.lock(shared=[space.id])
                rows = queries.export.rows_after(tx, table, space.id, last, exporter.batch)
                lines = _lines(tx, space, exporter, rows, held) if rows else []
            yield lines
            if len(rows) < exporter.batch:
                break
            last = rows[-1]


def _lines(
    tx: Transaction, space: Space, exporter: Exporter, rows: Sequence[SpaceRow], held: bool
) -> list[Line | None]:
    hidden = {id(row) for row in _hidden(tx, exporter, rows)}
    if not (held and queries.holds.is_held(tx, space.id)):
        rows = [row for row in rows if id(row) not in hidden]
    return [
        line and {**line, "type": row.rules.export, **({"held": True} if id(row) in hidden else {})}
        for row, line in exporter.lines(tx, space, rows)
    ]


def _hidden(tx: Transaction, exporter: Exporter, rows: Sequence[SpaceRow]) -> list[SpaceRow]:
    if exporter.part_of is None:
        return [row for row in rows if isinstance(row, HeldCopy)]
    living = queries.export.live_ids(tx, exporter.part_of, rows)
    if exporter.part_of in (CacheEntry, Context):
        living -= _outlived_a_source(tx, rows)
    return [row for row in rows if row.ref.id not in living or _has_ended(tx, row)]


def _outlived_a_source(tx: Transaction, copies: Sequence[SpaceRow]) -> set[int]:
    """A copy does not store its sources' expiry, so only the sweeper would hide it."""
    links = queries.lineage.into(tx, [copy.ref for copy in copies])
    memories = {link.source for link in links if link.source_type == "memory"}
    runs = {link.source for link in links if link.source_type == "run"}
    gone = {*memories, *runs} - {
        *queries.memories.live_memories(tx, memories),
        *queries.runs.live_runs(tx, runs),
    }
    return {link.record_id for link in links if link.source in gone}


def _has_ended(tx: Transaction, row: SpaceRow) -> bool:
    """A revision can go before its memory does."""
    return isinstance(row, Revision) and bool(
        row.hidden_at or (row.expires_at and row.expires_at <= tx.now)
    )


def _encoded(line: dict[str, Any]) -> bytes:
    text = json.dumps({"type": None, **line}, ensure_ascii=False, default=to_jsonable_python)
    return f"{text.translate(_LINE_BREAKS)}\n".encode()
