"""Put a tenant's rows back into the form in which release 0.1.0 stored them."""

import numpy as np
from psycopg.types.json import Jsonb

from memory_api.store import labels, queries
from memory_api.store.caller import Caller
from memory_api.store.index.vector_map import vector_map
from memory_api.store.sealing import reseal, unseal_intact
from memory_api.store.tables.identity import IdempotencyRecord
from memory_api.store.tables.memories import Revision

_REVISION = """
    UPDATE revisions SET clear_tags = %s, tags_key = NULL, readers = %s, purposes = %s
    WHERE (space, record_id, number) = (%s, %s, %s)
"""
_MEMORY = """
    UPDATE memories SET clear_tags = %s, tags_key = NULL, readers = %s, purposes = %s
    WHERE (space, id, revision) = (%s, %s, %s)
"""
_CHUNKS = """
    SELECT vector::real[], salt, terms, space, record_id, revision, number FROM chunks
    WHERE tenant_id = %s
"""
_CHUNK = """
    UPDATE chunks SET vector = %s::real[]::halfvec, terms = %s, salt = NULL
    WHERE (space, record_id, revision, number) = (%s, %s, %s, %s)
"""
_RESULT = "UPDATE idempotency_records SET result = %s WHERE key_hash = %s"
_TENANT = """
    UPDATE tenants SET converted_through = %s, stamp = gen_random_uuid() WHERE tenant_id = %s
"""


def unconvert(service, admin):
    """For a tenant of a few revisions."""
    with service.services.transaction(Caller.service(admin.tenant)) as tx:
        opened = unseal_intact(tx, queries.restores.batch_after(tx, Revision, None))
        named = labels.of_all(tx, [row for row, _ in opened])
        for row, payload in opened:
            old = {k: v for k, v in payload.items() if k not in ("label_names", "ledger_key")}
            tx.update(row, sealed=reseal(tx, row, old))
    for (row, payload), its in zip(opened, named, strict=True):
        readers = [admin.tenant.keys.names.conceal(name) for name in its.readers]
        clear = [payload["fields"]["tags"], readers, list(its.purposes)]
        for statement in (_REVISION, _MEMORY):
            service.sql(statement, [*clear, *row.ref, row.number])
    keys = "UPDATE memsteward_keys.record_keys SET tag_hashes = NULL WHERE tenant_id = %s"
    service.sql(keys, tenant := [admin.tenant.id])
    for values in service.sql("SELECT * FROM idempotency_records WHERE tenant_id = %s", tenant):
        record = IdempotencyRecord.from_values(values)
        service.sql(_RESULT, [Jsonb(record.opened(admin.tenant.keys)), record.key_hash])
    for values in service.sql(_CHUNKS, tenant):
        _unconvert_chunk(service, admin.tenant.keys, *values)
    for key in service.services.indexes.all():
        service.services.indexes.put(key, None)
    service.sql(_TENANT, ["0" * 32, *tenant])


def _unconvert_chunk(service, keys, stored, salt, terms, space, *place):
    (vector,) = vector_map(keys, space, len(stored)).from_stored(
        np.array([stored]), np.array([salt])
    )
    marks = keys.term_hasher(space)(["an allergy", "a need", "a correction"])
    terms, marks = (np.frombuffer(hashes, np.uint32) for hashes in (terms, marks))
    service.sql(_CHUNK, [vector.tolist(), terms[~np.isin(terms, marks)].tobytes(), space, *place])
