"""End an erased owner's access, and take their name out of every key."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any
from uuid import UUID

from memory_api.core.errors import Damaged
from memory_api.store import queries
from memory_api.store.ledger.lines import Entry
from memory_api.store.tables.identity import ApiKey
from memory_api.store.transaction import Transaction
from policies.access import name_hash

_LISTS_OF_OWNERS = ("owners", "read_owners", "owner_prefixes")


def end(tx: Transaction, erasure_id: UUID, space: UUID) -> None:
    """Call once the erasure of a whole owner has its cutoff."""
    named = []
    if tx.caller.is_admin:
        every = grants(tx, queries.access.all_keys(tx))
        named = [key.id for key, grant in every if _unnamed(tx, key, grant, space) != grant]
        _revoke(tx, erasure_id, space, named, tx.now)
    else:
        # The user keeps their key, and this sign-in until it has been offered the receipt.
        queries.access.sign_out(tx, space, spared=tx.caller.key_chain)
        queries.access.end_with(tx, tx.caller.key_chain, erasure_id)
    tx.write_to_ledger("access", erasure=erasure_id, space=space, keys=named)


def replay(tx: Transaction, entry: Entry) -> None:
    """The entry lists the keys, so that one made since is spared."""
    space, named = UUID(entry["space"]), [UUID(key) for key in entry["keys"]]
    tx.lock([space])
    _revoke(tx, UUID(entry["erasure"]), space, named, datetime.fromisoformat(entry["at"]))


def end_late(tx: Transaction, entry: Entry, keys: Iterable[ApiKey]) -> None:
    """For an owner's erasure by release 0.1.0, which ended nothing. `keys` are the user's.

    One made since is spared. So are agents' keys, which may have served the owner again.
    """
    space, at = UUID(entry["cutoff"][0]), datetime.fromisoformat(entry["at"])
    by_admin = bool(entry["subjects"])
    named = [key.id for key in keys if by_admin and key.created_at <= at]
    tx.lock([space])
    _revoke(tx, UUID(entry["erasure"]), space, named, at)


def unname(tx: Transaction, erasure_id: UUID, space: UUID) -> None:
    """The last step of an owner's erasure, which a hold defers."""
    cutoff = queries.erasures.cutoff(tx, erasure_id, space)
    if cutoff and cutoff.key_ids:
        _unname(tx, space, cutoff.key_ids, cutoff.through)


def _revoke(
    tx: Transaction, erasure_id: UUID, space: UUID, named: list[UUID], at: datetime
) -> None:
    theirs = [
        key.id
        for key, grant in grants(tx, queries.identity.keys_by_id(tx, named))
        if grant["role"] == "user" and tx.keys.space_id(grant["principal"]) == space
    ]
    queries.access.revoke(tx, theirs, at)
    queries.access.sign_out(tx, space, keys=theirs)
    if cutoff := queries.erasures.cutoff(tx, erasure_id, space):
        tx.update(cutoff, key_ids=named or None)
    else:
        _unname(tx, space, named, queries.owners.last_id(tx, space))


def _unname(tx: Transaction, space: UUID, key_ids: list[UUID], through: int) -> None:
    for key, grant in grants(tx, queries.access.locked_keys(tx, key_ids)):
        unnamed = _unnamed(tx, key, grant, space)
        if any(unnamed.get(field) != grant.get(field) for field in _LISTS_OF_OWNERS):
            # Its holder may keep copies, and must still learn from the feed that they have to go.
            unnamed["erased_spaces"] = [*grant.get("erased_spaces", ()), f"{space}/{through}"]
        tx.update(key, sealed_grant=tx.keys.seal_setting(unnamed, key.place))


def _unnamed(tx: Transaction, key: ApiKey, grant: dict[str, Any], space: UUID) -> dict[str, Any]:
    """A list that loses its last name stays, empty: no list at all would mean every owner."""
    changed = {
        field: [name for name in names if tx.keys.space_id(name) != space]
        for field in _LISTS_OF_OWNERS
        if (names := grant.get(field))
    }
    prefixes = tuple(changed.get("owner_prefixes", ()))
    for name in {*grant.get("read_owners", ())} - {*changed.get("read_owners", ())}:
        if name.startswith(prefixes):
            changed["unwritten_hashes"] = [*grant.get("unwritten_hashes", ()), name_hash(name)]
    if tx.keys.space_id(grant["principal"]) != space:
        return grant | changed
    # A name for each key and its tokens, since a shared one would open each other's runs.
    return (
        grant | changed | {"principal": f"erased:{key.makers[0] if grant['is_token'] else key.id}"}
    )


def grants(tx: Transaction, keys: Iterable[ApiKey]) -> Iterator[tuple[ApiKey, dict[str, Any]]]:
    for key in keys:
        with suppress(Damaged):  # Such a key opens nothing and names no one.
            yield key, tx.keys.unseal_setting(key.sealed_grant, key.place)
