from memsteward.binding import listing, operation
from memsteward.fields import Time
from memsteward.models import AuditEntry, Event
from memsteward.plans import Call, Pages, Plan, given, pages


class Oversight:
    @listing
    def list_audit_entries(
        self,
        *,
        owner: str | None = None,
        action: str | None = None,
        outcome: str | None = None,
        record_id: str | None = None,
        key_id: str | None = None,
        since: Time | None = None,
        until: Time | None = None,
        page_size: int | None = None,
    ) -> Pages[AuditEntry]:
        """Who did what to which ids, newest first."""
        query = given(action=action, record_id=record_id, key_id=key_id, since=since, until=until)
        return pages(AuditEntry, "/v1/audit", page_size, owner=owner, outcome=outcome, **query)

    @listing
    def list_events(
        self, after: str | None = None, *, page_size: int | None = None
    ) -> Pages[Event]:
        """Erased, expired and corrected memories, oldest first. `after` is an event's position."""
        return pages(Event, "/v1/events", page_size, after=after)

    @operation
    def is_own_id(self, memory_id: str) -> Plan[bool]:
        """Whether a memory's id is this tenant's, even if the memory has gone."""
        reply = yield Call("GET", "/v1/events/coverage", query={"memory_id": memory_id})
        return bool(reply.json()["covered"])

    @operation
    def metrics(self) -> Plan[str]:
        """In Prometheus's text format."""
        return str((yield Call("GET", "/metrics")).text)

    @operation
    def check_alive(self) -> Plan[None]:
        """Raises unless the service answers."""
        yield Call("GET", "/healthz")

    @operation
    def check_ready(self) -> Plan[None]:
        """Raises unless the service and its database are ready by the last retry."""
        yield Call("GET", "/readyz")
