"""Find the owner of a space, check that the caller reaches it, and reserve record ids."""

from collections.abc import Collection, Iterable
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.clock import microseconds
from memory_api.core.errors import Damaged, NotFound
from memory_api.store.caller import Space
from memory_api.store.conditions import of_tenant
from memory_api.store.sealing import seal, unseal_all, unseal_intact
from memory_api.store.sql import Later, Query, Select, among, column_list
from memory_api.store.tables.keys import RecordKey
from memory_api.store.tables.owners import OWNER_ID, Owner
from memory_api.store.transaction import Transaction

_ALL = Select(Owner, of_tenant(Owner.c))
_OF_SPACES = Select(Owner, of_tenant(Owner.c), among(Owner.c.space, "spaces"), planned_once=True)
_TIMEZONES = Query(
    _OF_SPACES.statement.with_only_columns(Owner.c.space, Owner.c.timezone), planned_once=True
)
_WITH_KEY = Query(f"""
    SELECT {column_list(Owner, "o")}, (
        SELECT wrapped FROM {RecordKey.__table__.fullname}
        WHERE space = %(space)s AND record_id = {OWNER_ID} AND id = o.key_id
    ) FROM owners o WHERE space = %(space)s AND tenant_id = %(tenant)s
""")
_EVERY_SPACE = Query(_ALL.statement.with_only_columns(Owner.c.space))
_HIGHEST_ID = Query(_ALL.statement.with_only_columns(sa.func.max(Owner.c.last_id)))
_RESERVE = Query("""
    UPDATE owners SET last_id = greatest(last_id, %(floor)s) + %(count)s
    WHERE space = %(space)s RETURNING last_id
""")
# An owner's row goes with their last record, which an erasure's cutoff can outlast.
_RESERVE_OR_CUTOFF = Query("""
    WITH reserved AS (
        UPDATE owners SET last_id = greatest(last_id, %(floor)s) + %(count)s
        WHERE space = %(space)s RETURNING last_id
    )
    SELECT (SELECT last_id FROM reserved),
           (SELECT max(through) FROM cutoffs WHERE space = %(space)s)
""")
_SET_TIMEZONE = Query("""
    UPDATE owners SET timezone = %(timezone)s
    WHERE space = %(space)s AND timezone IS DISTINCT FROM %(timezone)s
""")


def reserve_ids(tx: Transaction, space: Space, count: int = 1) -> range:
    """Ids for new records, under the space's lock.

    They follow the clock, so that they sort by age and tell nothing of how many others exist.
    """
    floor = microseconds(tx.now)
    ((last, cutoff),) = _RESERVE_OR_CUTOFF.run(tx, space=space.id, floor=floor, count=count)
    if last is None:
        last = max(floor, cutoff or 0) + count
        owner = Owner.new(space=space.id, tenant_id=tx.tenant.id, last_id=last)
        tx.add(seal(tx, owner, space.owner))
    return range(last - count + 1, last + 1)


def last_id(tx: Transaction, space_id: UUID) -> int:
    """An id that no present record of the space is above, and that every later one will be."""
    floor = microseconds(tx.now)
    return _RESERVE.value(tx, space=space_id, floor=floor, count=0) or floor


def set_timezone(tx: Transaction, space_id: UUID, name: str | None) -> None:
    _SET_TIMEZONE.run(tx, space=space_id, timezone=name and tx.keys.names.conceal(name))


def timezones(tx: Transaction, space_ids: Iterable[UUID]) -> Later[dict[UUID, str]]:
    """The IANA name that a conversation last gave, for each of these owners that has one."""
    rows = _TIMEZONES.soon(tx, spaces=list(space_ids))
    return lambda: {space: tx.keys.names.reveal(zone) for space, zone in rows if zone}


def highest_id(tx: Transaction) -> int:
    """An id that no present record of the tenant is above."""
    with tx.tenant_wide():
        return int(_HIGHEST_ID.value(tx) or 0)


def every_space(tx: Transaction) -> list[UUID]:
    return _EVERY_SPACE.column(tx)


def named(tx: Transaction, space_ids: Iterable[UUID]) -> dict[UUID, Space]:
    """With no check of the caller's reach: for cascades and background jobs."""
    spaces = list(set(space_ids))
    if len(spaces) > 1:
        return opened(tx, _OF_SPACES.all(tx, spaces=spaces))
    rows = _WITH_KEY.soon(tx, space=spaces[0]) if spaces else ()
    return opened(tx, [Owner.from_values(row[:-1]).with_key(row[-1]) for row in rows])


def is_known(tx: Transaction, space_id: UUID) -> bool:
    """Whether anything is kept for the owner, hidden or not."""
    return _OF_SPACES.first(tx, spaces=[space_id]) is not None


def everyone(tx: Transaction) -> list[Space]:
    return list(opened(tx, _ALL.all(tx)).values())


def named_or_blank(tx: Transaction, space_ids: Collection[UUID]) -> dict[UUID, Space]:
    """For a cascade or a replay, which an owner whose name is damaged must not stop."""
    return {id_: Space(id_, "") for id_ in space_ids} | named(tx, space_ids)


def opened(tx: Transaction, rows: list[Owner]) -> dict[UUID, Space]:
    return {row.space: Space(row.space, name) for row, name in unseal_intact(tx, rows)}


def in_reach(tx: Transaction, space_ids: Iterable[UUID]) -> dict[UUID, Space]:
    """Those of the spaces that the caller reaches, admitted to the transaction."""
    reaches = tx.caller.grant.reaches
    found = {id_: space for id_, space in named(tx, space_ids).items() if reaches(space.owner)}
    tx.admit(found)
    return found


def authorize(tx: Transaction, space_id: UUID) -> Space:
    """For a look-up by id, where out of reach must look like absent."""
    if space := in_reach(tx, [space_id]).get(space_id):
        return space
    require_intact_names(tx, [space_id])
    raise NotFound


def surely_reached(tx: Transaction, space_ids: Collection[UUID]) -> Collection[UUID]:
    """Those that the caller reaches by its grant alone, with no need to read an owner's name."""
    grant = tx.caller.grant
    names = (name for name in (grant.principal, *grant.listed_owners) if grant.reaches(name))
    return space_ids if grant.reaches_all else {*map(tx.keys.space_id, names)} & {*space_ids}


def require_intact_names(tx: Transaction, space_ids: Collection[UUID]) -> None:
    """Tell a caller that surely reaches an owner why nothing of theirs is found by id."""
    reached = surely_reached(tx, space_ids)
    rows = _OF_SPACES.all(tx, spaces=list(reached)) if reached else []
    try:
        unseal_all(tx, rows)
    except Damaged:
        raise Damaged(
            "The stored name of this record's owner is damaged. Export and erase the owner, "
            "or restore a backup."
        ) from None


def admit_whole_reach(tx: Transaction) -> list[UUID] | None:
    """Every space that the caller reaches, or None if that is all of the tenant's."""
    grant = tx.caller.grant
    reach = None
    if grant.owner_prefixes and not grant.reaches_all:
        # Names are sealed, so a prefix can only be tried against each.
        reach = [space.id for space in everyone(tx) if grant.reaches(space.owner)]
    elif not grant.reaches_all:
        names = {grant.principal, *grant.listed_owners}
        reach = [tx.keys.space_id(name) for name in names if grant.reaches(name)]
    tx.admit(reach)
    return reach
