"""Match a revision's tags without opening it.

The words are in its sealed payload. Keyed hashes of them lie in the row of its key, so they are
destroyed and scrubbed with that key, and no backup of data has them. `tags_key` names that row.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import BIT

from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.store.sql import Columns, Expression, Query, among, param
from memory_api.store.tables.keys import RecordKey
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction

_K = RecordKey.c
_OF_KEYS = Query(
    sa.select(_K.id, _K.tag_hashes).where(
        _K.space == param("space"), among(_K.record_id, "records"), among(_K.id, "keys")
    )
)


def hashes(keys: TenantKeys, space: UUID, tags: Iterable[str]) -> list[int]:
    """Unlike in each space. The last step needs no key, so that `has_in_any_space` can take it."""
    digests = (hashlib.sha256(keys.digest("tag", tag) + space.bytes).digest() for tag in tags)
    return sorted({int.from_bytes(digest[:8], signed=True) for digest in digests})


def has_any(row: Columns) -> Expression:
    """For rows of the parameter `space`, with the parameters of `wanted`."""
    shares = _K.tag_hashes.bool_op("&&")(sa.cast(param("tag_hashes"), _K.tag_hashes.type))
    tagged = sa.select(_K.id).where(_K.space == param("space"), shares)
    return row.tags_key.in_(tagged) | _in_the_clear(row)


def wanted(tx: Transaction, space: UUID, tags: Sequence[str]) -> dict[str, Any]:
    return {"tag_hashes": hashes(tx.keys, space, tags), "clear_tags": _clear(tx, tags)}


def has_in_any_space(revision: Columns) -> Expression:
    """With the parameters of `wanted_in_any_space`."""
    salted = sa.cast(param("tag_digest"), sa.LargeBinary).op("||")(sa.func.uuid_send(_K.space))
    digits = sa.func.left(sa.func.encode(sa.func.sha256(salted), "hex"), 16)
    hashed = sa.cast(sa.cast(sa.literal_column("'x'").op("||")(digits), BIT(64)), sa.BigInteger)
    is_tagged = sa.exists().where(
        _K.space == revision.space,
        _K.record_id == revision.record_id,
        _K.id == revision.tags_key,
        hashed == sa.any_(_K.tag_hashes),
    )
    return (revision.tags_key.is_not(None) & is_tagged) | _in_the_clear(revision)


def wanted_in_any_space(tx: Transaction, tag: str) -> dict[str, Any]:
    return {"tag_digest": tx.keys.digest("tag", tag), "clear_tags": _clear(tx, [tag])}


def _in_the_clear(row: Columns) -> Expression:
    return row.clear_tags.bool_op("&&")(sa.cast(param("clear_tags"), row.clear_tags.type))


def _clear(tx: Transaction, tags: Sequence[str]) -> list[str] | None:
    return list(tags) if tx.tenant.is_converting else None


class StoredTags:
    """A row's tags, for `in`. Their hashes are fetched only if something asks."""

    def __init__(self, tx: Transaction, row: Memory | Revision) -> None:
        self._tx, self._row = tx, row

    def __contains__(self, tag: object) -> bool:
        tx, row = self._tx, self._row
        if row.tags_key is None:
            return tag in (row.clear_tags or ())
        key = (row.space, row.ref.id, row.tags_key)
        if tx.tag_hashes.setdefault(key, None) is None:
            _fetch(tx, row.space)
        return hashes(tx.keys, row.space, [str(tag)])[0] in (tx.tag_hashes[key] or ())


def expect(tx: Transaction, rows: Iterable[object]) -> None:
    """If the tags of one of these are needed, those of the rest come in the same statement."""
    for row in rows:
        if isinstance(row, Memory | Revision) and row.tags_key is not None:
            tx.tag_hashes.setdefault((row.space, row.ref.id, row.tags_key), None)


def _fetch(tx: Transaction, space: UUID) -> None:
    due = [key for key, known in tx.tag_hashes.items() if known is None and key[0] == space]
    _, records, keys = map(list, zip(*due, strict=True))
    rows = _OF_KEYS.run(tx, space=space, records=records, keys=keys)
    found: dict[int, list[int] | None] = dict(rows.fetchall())
    tx.tag_hashes.update({key: found.get(key[2]) or [] for key in due})
