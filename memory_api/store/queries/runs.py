"""Find and list runs. A run that the caller may not open is treated as absent."""

from collections.abc import Collection
from datetime import datetime
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.errors import Conflict, Gone, NotFound
from memory_api.core.ids import Ref
from memory_api.core.paging import PageRequest
from memory_api.store import aliases
from memory_api.store.caller import Space
from memory_api.store.conditions import listed, live, of_tenant
from memory_api.store.queries import lineage, owners
from memory_api.store.queries.redactions import require_redacted
from memory_api.store.sql import Select, among, equal, paged, param
from memory_api.store.tables.runs import Run, RunStatus
from memory_api.store.transaction import Transaction

_HASH_BYTES = 32

_READER_NAMES = sa.Grouping(sa.cast(param("reader_names"), Run.c.readers.type))
# The first of the reader names is the caller's principal: a group is never a run's maker.
_MAY_OPEN = sa.or_(
    param("governs_all"),
    Run.c.maker == _READER_NAMES[sa.literal_column("1")],
    Run.c.readers.bool_op("&&")(_READER_NAMES),
)
_FILTERS = {
    "may_open": _MAY_OPEN,
    "tenant": of_tenant(Run.c),
    "space": Run.c.space == param("space"),
    "spaces": among(Run.c.space, "spaces"),
    "ids": among(Run.c.id, "ids"),
    "hashes": among(Run.c.external_hash, "hashes"),
    "status": Run.c.status == param("status"),
    "expires_before": Run.c.expires_at < param("expires_before"),
    "parent": sa.and_(*equal(Run, "parent_space", "parent_id")),
    "has_words": (Run.c.message_count > 0) | (Run.c.record_count > 0),
}
_LISTED = Select(Run, live(Run.c))
_LIVE = Select(Run, listed(Run.c), live(Run.c))
_OPENABLE = _LIVE.where(_MAY_OPEN)
_OPENABLE_OR_OWN = _LIVE.where(_MAY_OPEN | (Run.c.space == param("own_space")))
_CONVERSATIONS = Select(
    Run,
    live(Run.c),
    Run.c.conversation.is_not(None),
    _MAY_OPEN | (Run.c.space == param("own_space")),
    by=["space"],
)
_BY_EXTERNAL_HASH = Select(Run, live(Run.c), by=["space", "external_hash"])


def load(
    tx: Transaction, run_id: str, *, to_change: bool = False, or_own: bool = False
) -> tuple[Space, Run]:
    """Like `find`, and makes sure that the run's text quotes no erased memory."""
    space, run = find(tx, run_id, to_change=to_change, or_own=or_own)
    require_redacted(tx, [run.ref])
    return space, run


def find(
    tx: Transaction, run_id: str, *, to_change: bool = False, or_own: bool = False
) -> tuple[Space, Run]:
    """Find a run and lock its space: shared, or exclusively `to_change` (needs write access).

    Even a read locks, or a run erased between two statements would look damaged. `or_own` admits
    the run's owner too, who must then be shown none of its words unless `readable_runs` has it.
    """
    ref = Ref.parse(run_id, "run")
    space = owners.authorize(tx, ref.space)
    tx.lock([space.id] if to_change else [], shared=[space.id])
    found = (_OPENABLE_OR_OWN if or_own else _OPENABLE).at(tx, [ref])
    if not found:
        raise NotFound
    if to_change:
        tx.caller.space_to_write(space.owner)
    return space, found[0]


def load_again(tx: Transaction, run_id: str, *, or_own: bool = False) -> tuple[Space, Run]:
    """`load` for a replayed request: raises `Gone` if the run has been erased since."""
    try:
        return load(tx, run_id, or_own=or_own)
    except NotFound:
        if live_runs(tx, [Ref.parse(run_id, "run")]):
            raise
        raise Gone from None


def readable_runs(tx: Transaction, refs: Collection[Ref]) -> dict[Ref, Run]:
    reach = owners.in_reach(tx, {ref.space for ref in refs})
    return {run.ref: run for run in _OPENABLE.at(tx, (ref for ref in refs if ref.space in reach))}


def conversations(tx: Transaction, space: UUID) -> list[Run]:
    """Those that the caller may open, or owns. The words of the latter are never for a reply."""
    return _CONVERSATIONS.all(tx, space=space)


def live_runs(tx: Transaction, refs: Collection[Ref]) -> dict[Ref, Run]:
    """Looks past row security, so it finds runs that the caller may not open."""
    with tx.tenant_wide():
        return {run.ref: run for run in _LIVE.at(tx, refs)}


def listing(
    tx: Transaction,
    page: PageRequest,
    spaces: list[UUID] | None,
    status: RunStatus | None,
    external_id: str | None,
    expires_before: datetime | None,
) -> list[Run]:
    """A locked page of the runs that the caller may open, in `spaces` or in the whole tenant."""
    names, hashes = ["may_open", "tenant" if spaces is None else "spaces"], []
    names += ["status"] if status else []
    names += ["expires_before"] if expires_before else []
    if external_id is not None:
        spaces = owners.every_space(tx) if spaces is None else spaces
        hashes = [external_hash(tx, space, external_id) for space in spaces]
        names[1:2] = ["spaces", "hashes"]
    given = {"status": status, "expires_before": expires_before, "hashes": hashes}
    return _locked_page(tx, page, names, spaces=spaces, **given)


def of_owner(tx: Transaction, page: PageRequest, space: UUID) -> list[Run]:
    """A locked page of those that may hold a chat, even if the caller may not open them."""
    return _locked_page(tx, page, ["space", "has_words"], space=space)


def children(tx: Transaction, page: PageRequest, parent: Run) -> list[Run]:
    """A locked page of the child runs in the caller's reach, even those that it may not open."""
    links = [link for link in lineage.out_of(tx, [parent.ref]) if link.record_type == "run"]
    return _locked_page(
        tx,
        page,
        ["spaces", "ids", "parent"],
        spaces=list(owners.in_reach(tx, (link.space for link in links))),
        ids=[link.record_id for link in links],
        parent_space=parent.space,
        parent_id=parent.id,
    )


def has_external_hash(tx: Transaction, space: UUID, digest: bytes) -> bool:
    return _BY_EXTERNAL_HASH.first(tx, space=space, external_hash=digest) is not None


def external_hash(tx: Transaction, space: UUID, external_id: str) -> bytes:
    carried = aliases.hashes_in(tx.keys, space, external_id, _HASH_BYTES)
    return carried or tx.keys.digest("run external id", space, external_id)


def alias(tx: Transaction, run: Run, prefix: str) -> str:
    """Another external id for the same run."""
    return aliases.make(tx.keys, run.space, prefix, run.external_hash or b"")


def require_running(run: Run) -> None:
    if run.status == "exhausted":
        raise Conflict("The run has passed its budget.", code="run_exhausted")
    if run.status != "running":
        raise Conflict("The run has finished.", code="run_finished")


def _locked_page(
    tx: Transaction, page: PageRequest, conditions: list[str], **params: Any
) -> list[Run]:
    """Newest first, with one run extra for `PageRequest.cut`."""
    runs = _LISTED.where(*(_FILTERS[name] for name in conditions))
    while True:
        found = runs.rows(paged(tx, runs.statement, page, Run.c.id, Run.c.space, **params))
        # What was read of a space before its lock was held may have changed.
        if not tx.lock(shared={run.space for run in found}):
            require_redacted(tx, (run.ref for run in found))
            return found
