"""Find the memories of one space that a search may see: those that meet its labels and filters.

Each shape of statement is built once.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memory_api.core.crypto import primitives
from memory_api.core.ids import Ref
from memory_api.ml.ranking.candidates import EPISODE, OTHER, STATEMENT
from memory_api.store import tags
from memory_api.store.conditions import labels_allow, live_in_space
from memory_api.store.index.versions import VERSION_BYTES
from memory_api.store.payload import key_hash, namespace_hashes
from memory_api.store.sql import Cursor, Later, Query, alias, as_sql, id_array
from memory_api.store.tables.memories import Memory
from memory_api.store.transaction import Transaction

_ALLOWED = as_sql(labels_allow(alias(Memory, "m")))
_SEARCHABLE = (
    f"{as_sql(live_in_space(alias(Memory, 'm')))} AND {_ALLOWED} AND m.status = 'active' "
    "AND coalesce(m.archive_at > %(now)s, true)"
)

_FILTERS = {
    "kinds": "m.kind = ANY(%(kinds)s)",
    "tags": as_sql(tags.has_any(alias(Memory, "m"))),
    "sources": "m.source = ANY(%(sources)s)",
    "observed_after": "m.observed_at >= %(observed_after)s",
    "observed_before": "m.observed_at < %(observed_before)s",
    "min_outcome_score": "m.outcome_score >= %(min_outcome_score)s",
    "key": "m.key_hash = %(key)s",
    "namespace": "m.namespace_hashes = %(namespace)s::bigint[]",
    "prefix": "m.namespace_hashes[1:cardinality(%(prefix)s::bigint[])] = %(prefix)s::bigint[]",
}

KIND = (
    f"CASE WHEN m.kind = 'episode' THEN {EPISODE} "
    f"WHEN m.kind IN ('fact', 'preference') THEN {STATEMENT} ELSE {OTHER} END"
)

VERSION = f"(SELECT substr(trail, 1, {VERSION_BYTES}) FROM index_versions WHERE space = %(space)s)"


# These leave out the clock, so that their answers hold for as long as the version does.
_SELECTED = f"""
    SELECT string_agg(int8send(m.id), ''), {VERSION}
    FROM memories m WHERE m.space = %(space)s AND {_ALLOWED} AND {{filters}}
"""
# The subquery hides the ids from the planner, which would weigh each, and might then scan.
_SELECTED_AMONG = f"{_SELECTED} AND m.id = ANY((SELECT %(ids)s::bigint[])::bigint[])"
_UPDATE_TIMES = f"SELECT m.id, m.updated_at, {KIND}, m.part_of FROM memories m WHERE {{where}}"
_STATEMENTS = """
    SELECT m.id FROM memories m WHERE {where} AND m.kind IN ('fact', 'preference')
    ORDER BY m.observed_at DESC, m.id DESC
"""
# What a filter leaves out can still make an episode out of date.
_PINNED_AND_SUPERSEDED = f"""
    SELECT m.id, true, NULL::bigint FROM memories m WHERE {{where}} AND m.pinned
    UNION ALL
    SELECT m.id, false, m.part_of FROM memories m
    WHERE {_SEARCHABLE} AND m.superseded_by IS NOT NULL AND m.kind <> 'episode'
    ORDER BY 1 DESC
"""


@cache
def _query(template: str, filters: str) -> Query:
    return Query(template.format(where=f"{_SEARCHABLE} AND {filters}", filters=filters))


@dataclass(frozen=True)
class Scan:
    """One space's memories that the caller may read, and that meet a search's filters."""

    tx: Transaction
    space: UUID
    filters: str
    params: dict[str, Any]

    @classmethod
    def of_search(cls, tx: Transaction, space: UUID, filters: Mapping[str, Any] = {}) -> "Scan":
        """`filters` has a value for each name in `_FILTERS` that applies."""
        hashed = {
            "key": key_hash(tx.keys, space, filters.get("key")),
            "namespace": namespace_hashes(tx.keys, space, filters.get("namespace", [])),
            "prefix": namespace_hashes(tx.keys, space, filters.get("prefix", [])),
            **tags.wanted(tx, space, filters.get("tags", [])),
        }
        conditions = " AND ".join(_FILTERS[name] for name in _FILTERS if name in filters)
        return cls(tx, space, conditions or "true", {**filters, **hashed})

    def fingerprint(self) -> bytes:
        """Equal for two searches that select the same memories, in any version of the space."""
        facts = self.filters, self.params, self.tx.caller.visibility
        return primitives.digest(repr(facts).encode())

    def selected(self, among: NDArray[np.int64] | None) -> tuple[NDArray[np.int64], bytes | None]:
        """Their ids, expired or not, and the version of the space in which they were found."""
        if among is None:
            ((ids, version),) = self._run(_SELECTED)
        else:
            ((ids, version),) = self._run(_SELECTED_AMONG, ids=id_array(among.tolist()))
        return np.frombuffer(ids or b"", ">i8").astype(np.int64), version

    def _run(self, template: str, **more: Any) -> Cursor:
        return _query(template, self.filters).soon(self.tx, space=self.space, **self.params, **more)


def newest_first(
    tx: Transaction, spaces: list[UUID], filters: Mapping[str, Any]
) -> list[tuple[Ref, int, int | None]]:
    """For a search with no query: each memory, its kind and `part_of`.

    A statement comes right after its episode.
    """
    dated = []
    for space in spaces:
        rows = Scan.of_search(tx, space, filters)._run(_UPDATE_TIMES).fetchall()
        times = {memory_id: updated_at for memory_id, updated_at, _, _ in rows}
        for memory_id, _, kind, part_of in rows:
            lead = part_of if part_of in times else memory_id
            place = (times[lead], space, lead, lead == memory_id, memory_id)
            dated.append((place, (Ref(space, memory_id), kind, part_of)))
    return [found for _, found in sorted(dated, reverse=True)]


def newest_statements(tx: Transaction, space: UUID, filters: Mapping[str, Any]) -> list[int]:
    """With those that are not indexed. For a profile, or a context with no query."""
    return [id_ for (id_,) in Scan.of_search(tx, space, filters)._run(_STATEMENTS)]


def pinned_and_superseded(
    tx: Transaction, spaces: Iterable[UUID], filters: Mapping[str, Any]
) -> Later[tuple[list[Ref], dict[Ref, Ref | None]]]:
    """Newest first. Each superseded memory comes with its episode, if it has one."""
    asked = [(s, Scan.of_search(tx, s, filters)._run(_PINNED_AND_SUPERSEDED)) for s in spaces]

    def read() -> tuple[list[Ref], dict[Ref, Ref | None]]:
        pinned, superseded = [], {}
        for space, rows in asked:
            for id_, is_pin, part_of in rows:
                if is_pin:
                    pinned.append(Ref(space, id_))
                else:
                    superseded[Ref(space, id_)] = part_of and Ref(space, part_of)
        return pinned, superseded

    return read
