"""The audit log as CSV, in which no cell can be taken for a formula."""

from collections.abc import Iterator

from memory_api.core import spreadsheets
from memory_api.core.paging import PageRequest
from memory_api.erasure.retry import use_case
from memory_api.governance.audit.service import AuditFilter, AuditView, list_entries
from memory_api.store.caller import Caller
from memory_api.store.services import Services

_COLUMNS = (
    "at",
    "sequence",
    "principal",
    "action",
    "record_ids",
    "counts",
    "key_id",
    "token_id",
    "via",
)
_AT_A_TIME = 500


@use_case
def export(services: Services, caller: Caller, wanted: AuditFilter) -> Iterator[bytes]:
    """Refuses now, and reads as it is iterated. Newest first."""
    caller.require_role("admin")
    with services.transaction(caller) as tx:
        tx.audit("audit.export")
    return _chunks(services, caller, wanted)


def _chunks(services: Services, caller: Caller, wanted: AuditFilter) -> Iterator[bytes]:
    yield spreadsheets.header(_COLUMNS)
    cursor = None
    while True:
        page = list_entries(services, caller, wanted, PageRequest(_AT_A_TIME, cursor))
        yield spreadsheets.encoded(map(_cells, page.items))
        if (cursor := page.next_cursor) is None:
            return


def _cells(entry: AuditView) -> list[str]:
    values = vars(entry) | {
        "at": entry.at.isoformat(),
        "record_ids": " ".join(entry.record_ids),
        "counts": " ".join(f"{name}={count}" for name, count in entry.counts.items()),
    }
    return ["" if values[name] is None else str(values[name]) for name in _COLUMNS]
