"""Prometheus gauges of waiting work, read from the database so that every process agrees."""

from collections.abc import Iterator, Sequence

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from memory_api.core.errors import SetupError
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.services import Services

_GAUGES = {
    "requests_open": "Requests that wait for an admin.",
    "requests_overdue": "Open requests past their due date.",
    "erasures_unfinished": "Erasures that are hidden but not yet destroyed, held ones included.",
    "erasures_held": "Erasures that a hold defers.",
    "erasures_oldest_unfinished_seconds": (
        "The age of the oldest unfinished erasure that no hold defers."
    ),
    "redactions_waiting": "Runs that an erasure has yet to search for quotes.",
    "reindex_waiting": "Writes that a reindex has yet to catch up with.",
    "reviews_pending": "Memories that wait for review.",
    "audit_oldest_unchained_seconds": (
        "The age of the oldest audit entry that is not yet in the chain."
    ),
}
_LEDGER_UP = "1 if this server can read and write the erasure ledger, and 0 if erasures get 503."


class Backlog(Collector):
    def __init__(self, services: Services, tenants: Sequence[Tenant]) -> None:
        self._services = services
        self._tenants = tenants

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("memsteward_ledger_up", _LEDGER_UP, self._ledger_is_up())
        backlogs = []
        for tenant in self._tenants:
            with self._services.transaction(Caller.service(tenant)) as tx:
                backlogs.append(queries.overview.backlog(tx))
        for name, meaning in _GAUGES.items():
            values = [backlog[name] for backlog in backlogs]
            value = max(values, default=0.0) if name.endswith("_seconds") else sum(values)
            yield GaugeMetricFamily(f"memsteward_{name}", meaning, value)

    def _ledger_is_up(self) -> bool:
        try:
            self._services.ledger.check()
        except SetupError:
            return False
        return not self._services.ledger.is_refused
