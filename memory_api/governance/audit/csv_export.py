"""The audit log as CSV, in which no cell can be taken for a formula."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator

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


def as_text(cell: str) -> str:
    """Spreadsheets pass over leading space, and some take full-width signs for the plain ones."""
    first = next((char for char in cell if char.isprintable() and not char.isspace()), "")
    is_formula = unicodedata.normalize("NFKC", first) in ("=", "+", "-", "@")
    return f"'{cell}" if is_formula or cell.startswith(("\t", "\r", "\n")) else cell


def _chunks(services: Services, caller: Caller, wanted: AuditFilter) -> Iterator[bytes]:
    yield "\N{BYTE ORDER MARK}".encode() + _encoded([_COLUMNS])  # Or Excel guesses the encoding.
    cursor = None
    while True:
        page = list_entries(services, caller, wanted, PageRequest(_AT_A_TIME, cursor))
        yield _encoded(map(_cells, page.items))
        if (cursor := page.next_cursor) is None:
            return


def _cells(entry: AuditView) -> list[str]:
    values = vars(entry) | {
        "at": entry.at.isoformat(),
        "record_ids": " ".join(entry.record_ids),
        "counts": " ".join(f"{name}={count}" for name, count in entry.counts.items()),
    }
    return ["" if values[name] is None else as_text(str(values[name])) for name in _COLUMNS]


def _encoded(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode()
