"""A search of the embedded database's files."""

import struct

from memory_api.core.ids import Ref
from memory_api.db import embedded
from memory_api.ops.drill.searches import found_in_files


def files_holding(home, needle):
    """The top folders of the database, such as `base` and `pg_wal`, in which the bytes are."""
    tops = embedded.data_folder(home).iterdir()
    return {top.name for top in tops if found_in_files(top, [needle])}


def stored_bytes(service, memory):
    """The memory's vector, terms and wrapped key, as Postgres lays them out on disk."""
    ref = Ref.parse(memory["id"], "mem")
    ((vector, terms, key),) = service.sql(
        "SELECT vector::real[], terms, wrapped FROM chunks "
        "JOIN memsteward_keys.record_keys USING (space, record_id) "
        "WHERE space = %s AND record_id = %s",
        ref,
    )
    return struct.pack(f"={len(vector)}e", *vector), terms, key
