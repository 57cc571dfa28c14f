"""One transaction for one tenant, behind row-level security."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from typing import Any
from uuid import UUID

import psycopg
from psycopg import pq

from memory_api.core.clock import Clock
from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.db import pool
from memory_api.db.job_locks import JobLock
from memory_api.db.pipeline import Pipeline, PooledConnection, Result
from memory_api.store import bulk, planning
from memory_api.store.caller import Caller, Tenant
from memory_api.store.index.versions import Changes
from memory_api.store.ledger import applied
from memory_api.store.ledger.base import Ledger
from memory_api.store.sql import Query, RowT, insert, update
from memory_api.store.tables.audit import AuditEntry
from memory_api.store.tables.base import Row
from memory_api.store.tenants import Tenants

_TAKE_LOCKS = Query(
    """
    SELECT CASE WHEN exclusive THEN pg_advisory_xact_lock(key)
                ELSE pg_advisory_xact_lock_shared(key) END
    FROM unnest(%(keys)s::bigint[], %(exclusive)s::boolean[]) AS wanted (key, exclusive)
    """,
    planned_once=True,
)
# A cluster's nodes commit one after another, so a backup must not begin in between.
_JOIN_COMMITS = f"SELECT WHERE pg_advisory_xact_lock_shared({JobLock.COMMITS.value}) IS NULL"


class Transaction:
    """A caller's transaction, with its locks, added rows, audit entries and ledger entries.

    Statements are given the parameters `now`, `tenant`, `generation` and `Caller.visibility`.
    Row-level security shows a caller only the spaces that were admitted, and in them only the
    memories that its key may read. The service acting for itself sees the whole tenant.

    Nothing is sent until a result is needed. So the beginning, the settings, `add`, `update` and
    `Query.soon` cost no round trip: they go, in order, with the next query or with the commit.
    """

    def __init__(
        self,
        connection: PooledConnection,
        caller: Caller,
        *,
        role: str | None,
        is_citus: bool,
        may_keep_plans: bool,
        tenants: Tenants,
        ledger: Ledger,
        clock: Clock,
    ) -> None:
        self.caller = caller
        self.tenant: Tenant = caller.tenant
        self.now = clock()
        # Each is called with the `Services`, after the commit and with the connection given back.
        # None may raise `Unavailable`: the request, which has taken effect, would be sent again.
        self.follow_ups: list[Callable[[Any], None]] = []
        # For `store.tags`, by space, record and key. None for those that it may have to fetch.
        self.tag_hashes: dict[tuple[UUID, int, int], list[int] | None] = {}
        self.label_names: dict[str, str] = {}  # For `store.labels`, by their hashes.
        self.changes = Changes()  # To what a search could see.
        self.added_rows = 0
        self.is_replay = False  # Of ledger entries.
        self._connection = connection
        self._pipeline = Pipeline(connection)
        self._role = role
        self._is_citus = is_citus
        self._may_keep_plans = may_keep_plans
        self._tenants = tenants
        self._ledger = ledger
        self._clock = clock
        self._admitted: set[UUID] = set()
        self._admitted_all = caller.is_service
        self._is_tenant_wide = False
        self._settings: dict[str, str] = {}
        self._settings_are_stale = True
        self._keeps_plans = False
        self._locks: dict[UUID, bool] = {}
        self._unwritten: dict[type[Row], list[Row]] = defaultdict(list)
        self._ledger_entries: list[dict[str, Any]] = []

    @property
    def keys(self) -> TenantKeys:
        return self.tenant.keys

    def queue(self, sql: str, params: Mapping[str, Any], /, *, planned_once: bool) -> Result:
        """For the statements of `store.sql` alone."""
        self._add_unwritten()
        self._set_up(
            keep_plans=planned_once
            and self._may_keep_plans
            and self._connection.will_prepare(sql)
            and not planning.has_long_list(params.values())
        )
        self.changes.note_statement(sql, params)
        given = {"now": self.now, "tenant": self.tenant.id, "generation": self.tenant.generation}
        return self._pipeline.queue(sql, {**given, **self.caller.visibility, **params})

    def add(self, *rows: Row) -> None:
        """Insert rows, together with others of their table, before the next statement."""
        self.added_rows += len(rows)
        for row in rows:
            self._unwritten[type(row)].append(row)

    def add_missing(self, rows: Sequence[Row]) -> None:
        if rows:
            self._insert(rows, skip_existing=True)

    def update(self, row: RowT, **columns: Any) -> RowT:
        changes = {name: new for name, new in columns.items() if getattr(row, name) != new}
        if changes:
            update(self, row, **changes)
        return row.changed(**changes)

    def admit(self, spaces: Iterable[UUID] | None) -> None:
        """Let row-level security show these authorized spaces, or all of the tenant's."""
        if spaces is None:
            self._admitted_all = True
        else:
            self._admitted.update(spaces)
        self._settings_are_stale = True

    @contextmanager
    def tenant_wide(self) -> Iterator[None]:
        """Let row security show the whole tenant, as a cascade needs. For the store alone."""
        self._add_unwritten()
        before, self._is_tenant_wide = self._is_tenant_wide, True
        self._settings_are_stale = True
        try:
            yield
            self._add_unwritten()
        finally:
            self._is_tenant_wide, self._settings_are_stale = before, True

    def lock(self, exclusive: Iterable[UUID] = (), *, shared: Iterable[UUID] = ()) -> bool:
        """Lock the spaces that will change, and (shared) those that the change relies on.

        Whatever changes a space holds its lock, so a write cannot race an erasure. Lock all
        that is known at once: they are then taken in one order, and cannot deadlock. `now` and
        `tenant` are fresh afterwards, and the tenant's keys and policies hold until the end.
        Returns whether any of the locks is new.
        """
        wanted = {**dict.fromkeys(shared, False), **dict.fromkeys(exclusive, True)}
        missing = sorted(item for item in wanted.items() if self._locks.get(item[0], -1) < item[1])
        if self.tenant.id not in self._locks:
            self._take([(self.tenant.id, False), *missing], refresh=True)
        elif missing:
            self._take(missing, refresh=False)
        return bool(missing)

    def lock_tenant(self) -> None:
        """Lock out every writer of the tenant, to change its policies or keys."""
        self._take([(self.tenant.id, True)], refresh=True)

    def require_lock(self) -> None:
        if self.tenant.id not in self._locks:
            raise RuntimeError("Lock before sealing, or the wrapping key may be replaced meanwhile")

    def refresh_tenant(self) -> bool:
        """Reload the tenant. Returns whether its keys, policies or index have changed."""
        before, self.tenant = self.tenant, self._tenants.load(self, self.tenant.id)
        return self.tenant.stamp != before.stamp

    def audit(self, action: str, record_ids: Iterable[str] = (), **counts: int) -> None:
        self.add(AuditEntry.of(self.caller, self.now, action, record_ids, counts))

    def write_to_ledger(self, entry_type: str, **ids: Any) -> None:
        """Append an entry at commit, so that it outlasts a restore. Never content."""
        entry = {"type": entry_type, "tenant": self.tenant.id, "at": self.now.isoformat()}
        self._ledger_entries.append({**entry, **ids})

    def commit(self) -> None:
        self._add_unwritten()
        self.changes.publish(self)
        appended = 0
        # The ledger comes last but for the commit: what it holds will happen, now or by replay.
        if self._ledger_entries:
            self._set_up(keep_plans=self._keeps_plans)
            self._pipeline.send()
            entries, for_request = self._ledger_entries, not self.caller.is_service
            appended = applied.append(
                self._connection, self._ledger, entries, for_request=for_request
            )
        if self._settings:
            if self._is_citus:
                self._pipeline.queue(_JOIN_COMMITS)
            self._pipeline.queue("COMMIT")
            self._pipeline.send()
        if appended:
            self._ledger.note_committed(appended)

    def rollback(self) -> None:
        self._pipeline.discard()
        with suppress(psycopg.OperationalError):
            self._connection.rollback()

    def _take(self, locks: list[tuple[UUID, bool]], *, refresh: bool) -> None:
        keys = [int.from_bytes(name.bytes[:8], signed=True) for name, _ in locks]
        _TAKE_LOCKS.soon(self, keys=keys, exclusive=[exclusive for _, exclusive in locks])
        if refresh:
            self.refresh_tenant()
        self._pipeline.send()
        self._locks.update(locks)
        self.now = self._clock()

    def _add_unwritten(self) -> None:
        if self._unwritten:
            unwritten, self._unwritten = self._unwritten, defaultdict(list)
            for table in sorted(unwritten, key=_insertion_order):
                self._insert(unwritten[table], skip_existing=False)

    def _insert(self, rows: Sequence[Row], *, skip_existing: bool) -> None:
        if self._is_citus:
            insert(self, *rows, skip_existing=skip_existing)
        else:
            bulk.insert_all(self, rows, skip_existing=skip_existing)

    def _set_up(self, *, keep_plans: bool) -> None:
        """Begin, and change the settings of row security and of planning, each if needed."""
        if not self._settings_are_stale and keep_plans == self._keeps_plans:
            return
        is_first, settings = not self._settings, self._security_settings()
        changes = {
            f"memsteward.{name}": value
            for name, value in settings.items()
            if self._settings.get(name) != value
        }
        if is_first:
            self._pipeline.queue("BEGIN ISOLATION LEVEL READ COMMITTED")
            role = {"role": self._role} if self._role else {}
            changes = {"timezone": "UTC", "jit": "off", **role, **changes}
        if self._is_citus:
            # SET LOCAL, not set_config(), because only it reaches the workers.
            if is_first:
                self._pipeline.queue(pool.PROPAGATE_SETTINGS, keep=False)
                changes["plan_cache_mode"] = "force_custom_plan"
            for name, value in changes.items():
                self._pipeline.queue(f"SET LOCAL {name} = {self._quoted(value)}", keep=False)
        elif changes or keep_plans != self._keeps_plans:
            sql = _setting(tuple(changes), keep_plans)
            self._pipeline.queue(sql, {name.rpartition(".")[2]: v for name, v in changes.items()})
        self._settings, self._settings_are_stale, self._keeps_plans = settings, False, keep_plans

    def _quoted(self, value: str) -> str:
        escaping = pq.Escaping(self._connection.pgconn)
        return escaping.escape_literal(value.encode()).decode()

    def _security_settings(self) -> dict[str, str]:
        spaces = ",".join(map(str, self._admitted))
        return {
            **self.caller.security_settings,
            "sole": self.caller.security_settings["tenant"] + spaces,
            "spaces": "*" if self._admitted_all or self._is_tenant_wide else spaces,
            **({"governed": "*", "in_person": "*"} if self._is_tenant_wide else {}),
        }


@lru_cache
def _setting(names: tuple[str, ...], keep_plans: bool) -> str:
    calls = [f"set_config('{name}', %({name.rpartition('.')[2]})s, true)" for name in names]
    plans = planning.KEEP_PLANS if keep_plans else planning.PLAN_AFRESH
    # It returns no row, since making one costs more than the settings do.
    return f"SELECT WHERE concat({', '.join([*calls, plans])}) IS NULL"


@cache
def _insertion_order(table: type[Row]) -> int:
    return table.metadata.sorted_tables.index(table.__table__)
