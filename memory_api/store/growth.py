"""Notice when a table has outgrown its statistics. No kept plan is used until they are renewed.

A plan that was made for a handful of rows can read a whole space for each row of a join. Postgres
makes a kept plan again only when the table is analyzed, and autovacuum may take a minute to come.
"""

import threading
import time
from contextlib import suppress

from memory_api.core.errors import Unavailable
from memory_api.core.logs import log_failure
from memory_api.db.pool import Connection, Database
from memory_api.store.sql import Query
from memory_api.store.tables.base import SpaceRow
from memory_api.store.tables.registry import TABLES

_CHECK_SECONDS = 1.0
_CHECK_ROWS = 200

# The partitioned tables have no index to choose but their primary keys.
_OUTGROWN = Query("""
    SELECT oid::regclass::text, pg_has_role(relowner, 'USAGE') FROM pg_class
    WHERE oid = ANY(%(tables)s::regclass[]) AND relkind = 'r'
      AND pg_relation_size(oid) / current_setting('block_size')::int > 2::bigint * relpages + 4
""")
_NAMES = "{" + ",".join(t.__table__.fullname for t in TABLES if issubclass(t, SpaceRow)) + "}"


class Growth:
    def __init__(self, database: Database) -> None:
        self.analyzes = False  # A server does not wait for autovacuum.
        self._database = database
        self._is_known = False
        self._next_check = 0.0
        self._rows = 0
        self._analyzing = threading.Lock()

    def note(self, added_rows: int) -> None:
        self._rows += added_rows

    def is_known(self, connection: Connection) -> bool:
        """Whether the statistics are near enough. Now and then it costs a round trip."""
        if self._is_check_due():
            self._next_check, self._rows = time.monotonic() + _CHECK_SECONDS, 0
            outgrown = _OUTGROWN.run(connection, tables=_NAMES).fetchall()
            self._is_known = not outgrown
            owned = [table for table, is_owned in outgrown if is_owned]
            if owned and self.analyzes and not self._analyzing.locked():
                threading.Thread(target=self._analyze, args=[owned], daemon=True).start()
        return self._is_known

    def _is_check_due(self) -> bool:
        return self._rows >= _CHECK_ROWS or time.monotonic() >= self._next_check

    def _analyze(self, tables: list[str]) -> None:
        try:
            with self._analyzing, suppress(Unavailable), self._database.connection() as connection:
                connection.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(tables)}")
        except Exception as error:
            log_failure("Analyzing the tables that have grown", error)
