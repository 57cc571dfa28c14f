"""Give a space a new version in each transaction that changes what a search could see.

A version is random, so none comes back after a rollback or a restore. The space's trail lists its
latest versions, newest first, each with the ranges of memory ids that it changed.

`Transaction` shows every statement to its `Changes`, so a writer has nothing to remember.
A statement counts as changing its whole `space`, unless its parameter `changing` lists the ids.
"""

import re
import secrets
import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any
from uuid import UUID

from memory_api.store.sql import Executor, Query

Span = tuple[int, int]
"""The first and last of a range of ids."""

EVERYTHING: Span = (0, 2**63 - 1)

VERSION_BYTES = 8
_ENTRY = struct.Struct(f">{VERSION_BYTES}sqq")
# Postgres would try to compress a longer one. A copy that is further behind is read anew.
_TRAIL_BYTES = 80 * _ENTRY.size
_MOST_SPANS = 16

_WRITES = re.compile(
    r"\b(?:UPDATE|DELETE\s+FROM|(?:INSERT|MERGE)\s+INTO|COPY)\s+(?:ONLY\s+)?"
    r'"?(?:memories|chunks|cutoffs)',
    re.IGNORECASE,
)
# From `owners`, so that a space whose last record has gone is left with no row.
_ADVANCE = Query(f"""
    INSERT INTO index_versions AS old (space, tenant_id, trail)
    SELECT space, tenant_id, %(entries)s::bytea FROM owners WHERE space = %(space)s
    ON CONFLICT (space) DO UPDATE SET trail = substr(excluded.trail || old.trail, 1, {_TRAIL_BYTES})
""")
_ADVANCE_ALL = Query("UPDATE index_versions SET trail = %(entries)s WHERE tenant_id = %(tenant)s")


class Changes:
    """What one transaction has changed so far."""

    def __init__(self) -> None:
        self._spans: dict[UUID | None, set[Span]] = defaultdict(set)  # None: in every space.

    def note(self, space: UUID, memory_ids: Iterable[int]) -> None:
        for id_ in memory_ids:
            self._spans[space].add((id_, id_))

    def note_statement(self, sql: str, params: Mapping[str, Any]) -> None:
        if not _is_write(sql):
            return
        if "changing" in params:
            self.note(params["space"], params["changing"])
        else:
            self._spans[params.get("space")].add(EVERYTHING)

    def of(self, space: UUID) -> list[Span]:
        return [*self._spans.get(space, ()), *self._spans.get(None, ())]

    def publish(self, tx: Executor) -> None:
        """As the transaction commits."""
        changed, self._spans = self._spans, defaultdict(set)
        if changed.pop(None, None):
            _ADVANCE_ALL.soon(tx, entries=_entries([EVERYTHING]))
        for space in sorted(filter(None, changed)):
            _ADVANCE.soon(tx, space=space, entries=_entries(changed[space]))


def version_of(trail: bytes) -> bytes:
    return trail[:VERSION_BYTES]


def changed_since(trail: bytes, version: bytes) -> list[Span] | None:
    """None if that version is too old, or belongs to a history that a restore has undone."""
    spans: list[Span] = []
    for own, first, last in _ENTRY.iter_unpack(trail):
        if own == version:
            return spans
        spans.append((first, last))
    return None


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with none that overlap or touch."""
    joined: list[Span] = []
    for first, last in sorted(spans):
        if joined and first <= joined[-1][1] + 1:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined


def _entries(changed: Iterable[Span]) -> bytes:
    """Under a new version. Of too many spans, those that lie closest are joined."""
    spans = merged(changed)
    gaps = sorted(((a[1], b[0]) for a, b in pairwise(spans)), key=lambda gap: gap[0] - gap[1])
    version = secrets.token_bytes(VERSION_BYTES)
    return b"".join(_ENTRY.pack(version, *span) for span in merged(spans + gaps[_MOST_SPANS - 1 :]))


@lru_cache(maxsize=4096)
def _is_write(sql: str) -> bool:
    return bool(_WRITES.search(sql))
