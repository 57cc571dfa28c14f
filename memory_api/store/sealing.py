"""Encrypt (seal) each row's payload under its own key. Destroying the key erases every copy."""

import json
import logging
import secrets
from collections.abc import Sequence
from typing import Any, TypeVar

from memory_api.core.crypto import primitives
from memory_api.core.errors import Damaged, NotFound, Problem
from memory_api.core.ids import Prefix, Ref, by_space, space_text
from memory_api.core.json_text import to_json
from memory_api.db.pool import Contended
from memory_api.store import tags
from memory_api.store.sql import Select, among
from memory_api.store.tables.base import Sealed, key_names
from memory_api.store.tables.keys import RecordKey, key_place
from memory_api.store.tables.memories import Revision
from memory_api.store.tables.registry import SEALED_TABLES
from memory_api.store.transaction import Transaction

log = logging.getLogger(__name__)

_Row = TypeVar("_Row", bound=Sealed)

_DECODER = json.JSONDecoder()
_PADDED_TO = 64  # Bytes. Its exact length would tell a text from most others.
_PREFIXES: dict[str, Prefix] = {"revisions": "mem", "contexts": "ctx"}
_KEYS = Select(
    RecordKey, among(RecordKey.c.record_id, "records"), among(RecordKey.c.id, "keys"), by=["space"]
)
_SAME_ROW = {table: Select(table, by=key_names(table)) for table in SEALED_TABLES}


def seal(tx: Transaction, row: _Row, payload: Any, *, key_id: int | None = None) -> _Row:
    """The row with its payload sealed under a new key. The caller adds or updates the row."""
    tx.require_lock()
    key = primitives.new_key()
    stored = RecordKey.new(
        space=row.space,
        tenant_id=row.tenant_id,
        record_id=row.ref.id,
        id=key_id or secrets.randbits(63),
        is_replacement=bool(row.key_id),
    )
    if isinstance(row, Revision):
        hashes = tags.hashes(tx.keys, row.space, payload["fields"]["tags"])
        if hashes:
            tx.tag_hashes[row.space, row.record_id, stored.id] = hashes
            stored = stored.changed(tag_hashes=hashes)
        row = row.changed(tags_key=stored.id if hashes else None, clear_tags=None)
    tx.add(stored.changed(wrapped=primitives.seal(tx.keys.wrapping, key, stored.place)))
    return row.changed(key_id=stored.id, sealed=seal_json(key, payload, row.place))


def reseal(tx: Transaction, row: Sealed, payload: Any) -> bytes:
    """A new `sealed` under the row's present key, so that older backups of it still open."""
    return seal_json(_key(tx, row), payload, row.place)


def derived_key(tx: Transaction, row: Sealed, purpose: str) -> bytes:
    return primitives.derive(_key(tx, row), purpose)


def seal_json(key: bytes, value: Any, place: str) -> bytes:
    plaintext = to_json(value).encode()
    return primitives.seal(key, plaintext + b" " * (-len(plaintext) % _PADDED_TO), place.encode())


def unseal_json(key: bytes, sealed: bytes, place: str) -> Any:
    return _DECODER.raw_decode(primitives.unseal(key, sealed, place.encode()).decode())[0]


def wrapped_key_of(row: str) -> str:
    """SQL for the `wrapped_key` of a sealed row that is part of a record in `%(space)s`."""
    return (
        f"(SELECT wrapped FROM {RecordKey.__table__.fullname} WHERE space = %(space)s "
        f"AND record_id = {row}.record_id AND id = {row}.key_id)"
    )


def unseal(tx: Transaction, row: Sealed) -> Any:
    return unseal_all(tx, [row])[0]


def unseal_all(tx: Transaction, rows: Sequence[Sealed]) -> list[Any]:
    opened = unseal_intact(tx, rows)
    if len(opened) < len(rows):
        intact = {row.place for row, _ in opened}
        raise why_unreadable(tx, next(row for row in rows if row.place not in intact))
    return [payload for _, payload in opened]


def unseal_intact(tx: Transaction, rows: Sequence[_Row]) -> list[tuple[_Row, Any]]:
    """Leave out the rows that do not open, so that one damaged row does not fail a list."""
    opened = []
    for row, key in zip(rows, _keys(tx, rows), strict=True):
        try:
            if key is None:
                raise primitives.BrokenSeal
            opened.append((row, payload := unseal_json(key, row.sealed, row.place)))
            if isinstance(row, Revision):
                tx.label_names.update(payload.get("label_names", ()))
        except primitives.BrokenSeal:
            if isinstance(why_unreadable(tx, row), Damaged):
                log.error("A sealed row does not open: %s", _described(row))
    return opened


def peek_at_revision(
    tx: Transaction, ref: Ref, number: int, key_id: int, sealed: bytes, wrapped_key: bytes | None
) -> Any:
    """The payload, from these columns alone. If it is None, `unseal_intact` must be asked."""
    try:
        key = tx.keys.unwrap(wrapped_key or b"", key_place(ref, key_id))
        return unseal_json(key, sealed, f"revisions/{space_text(ref.space)}/{ref.id}/{number}")
    except primitives.BrokenSeal:
        return None


def why_unreadable(tx: Transaction, row: Sealed) -> Problem:
    """The error for a row that does not open. Reads take no lock: it may be gone or resealed."""
    stored = _SAME_ROW[type(row)].first(tx, **row.primary_key())
    if stored is None:
        return NotFound()
    return Damaged() if stored.key_id == row.key_id else Contended()


def _described(row: Sealed) -> str:
    """Name a damaged row for the log. Lists leave it out, so only the log gives its id."""
    table = row.__table__.name
    prefix = "run" if table.startswith("run") else _PREFIXES.get(table)
    return f"{row.place}, of {row.ref.public(prefix)}" if prefix else row.place


def _key(tx: Transaction, row: Sealed) -> bytes:
    (key,) = _keys(tx, [row])
    if key is None:
        raise Damaged
    return key


def _keys(tx: Transaction, rows: Sequence[Sealed]) -> list[bytes | None]:
    keys = [_key_at_hand(tx, row) for row in rows]
    if None not in keys:
        return keys
    at_hand = list(zip(rows, keys, strict=True))
    stored = {
        (key.space, key.id): _unwrap(tx, key)
        for space, group in by_space(row for row, key in at_hand if key is None).items()
        for key in _KEYS.all(
            tx,
            space=space,
            records=list({row.ref.id for row in group}),
            keys=[row.key_id for row in group],
        )
    }
    return [key or stored.get((row.space, row.key_id)) for row, key in at_hand]


def _key_at_hand(tx: Transaction, row: Sealed) -> bytes | None:
    """The key that was read with the row, unless it or the wrapping key has been replaced."""
    if not row.wrapped_key:
        return None
    try:
        return tx.keys.unwrap(row.wrapped_key, key_place(row.ref, row.key_id))
    except primitives.BrokenSeal:
        return None


def _unwrap(tx: Transaction, key: RecordKey) -> bytes | None:
    try:
        return tx.keys.unwrap(key.wrapped, key.place)
    except primitives.BrokenSeal:
        # The wrapping key may have been replaced since this request began.
        return _unwrap(tx, key) if tx.refresh_tenant() else None
