"""Do a request once, however often its Idempotency-Key is sent."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

from psycopg.types.json import Jsonb

from memory_api.core.errors import Conflict, Invalid, Problem, Unavailable
from memory_api.store.caller import Caller, IdempotencyClaim
from memory_api.store.conditions import NOW, of_tenant
from memory_api.store.services import Services
from memory_api.store.sql import Query, Select
from memory_api.store.tables.identity import IdempotencyRecord, sealed_result
from memory_api.store.transaction import Transaction

_Result = TypeVar("_Result")

_LIFETIME = timedelta(hours=24)

_SAVE = Query("""
    INSERT INTO idempotency_records AS saved (tenant_id, key_hash, body_hash, result, expires_at)
    VALUES (%(tenant)s, %(key_hash)s, %(body_hash)s, %(result)s, %(expires_at)s)
    ON CONFLICT (tenant_id, key_hash) DO UPDATE
    SET body_hash = excluded.body_hash, result = excluded.result, expires_at = excluded.expires_at
    WHERE saved.expires_at <= %(now)s
""")
_SAVED = Select(
    IdempotencyRecord,
    of_tenant(IdempotencyRecord.c),
    IdempotencyRecord.c.expires_at > NOW,
    by=["key_hash"],
)


def claiming(caller: Caller, key: str, route: str, body: Any) -> Caller:
    keys, grant = caller.tenant.keys, caller.grant
    key_hash = keys.digest("idempotency key", grant.principal, route, key)
    unsalted = keys.digest("request", body)
    # With the key, which is not stored, or the hash would confirm a guess at a redacted secret.
    body_hash = keys.digest("request under a key", key, unsalted.hex())
    return replace(caller, idempotency=IdempotencyClaim(key_hash, body_hash, unsalted))


def save(tx: Transaction, result: Any) -> None:
    """Keep what a replay needs (JSON of ids and counts), in the transaction that does the work."""
    claim = tx.caller.idempotency
    if claim and not keep(tx, claim, result, tx.now):
        raise Conflict("Another request with this Idempotency-Key has just been carried out.")


def keep(tx: Transaction, claim: IdempotencyClaim, result: Any, at: datetime) -> bool:
    """False if the key is taken."""
    saved = _SAVE.run(
        tx,
        key_hash=claim.key_hash,
        body_hash=claim.body_hash,
        result=Jsonb(sealed_result(tx.keys, claim.key_hash, result)),
        expires_at=at + _LIFETIME,
    )
    return bool(saved.rowcount)


def once(
    services: Services,
    caller: Caller,
    perform: Callable[[], _Result],
    replay: Callable[[Transaction, Any], _Result],
) -> _Result:
    """`perform` must call `save`. `replay` gets what was saved, and reads the result again."""
    if caller.idempotency is None:
        return perform()
    earlier = _earlier(services, caller, caller.idempotency)
    if earlier is None:
        try:
            return perform()
        except Unavailable:
            raise
        except Problem:
            # A twin sent at the same time may have won, and be the cause.
            earlier = _earlier(services, caller, caller.idempotency)
            if earlier is None:
                raise
    with services.transaction(caller) as tx:
        return replay(tx, earlier.opened(tx.keys))


def _earlier(
    services: Services, caller: Caller, claim: IdempotencyClaim
) -> IdempotencyRecord | None:
    with services.transaction(caller) as tx:
        record = _SAVED.first(tx, key_hash=claim.key_hash)
    if record and record.body_hash not in (claim.body_hash, claim.unsalted):
        raise Invalid(
            "Idempotency-Key: this key was used with another body.", code="idempotency_key_reused"
        )
    return record
