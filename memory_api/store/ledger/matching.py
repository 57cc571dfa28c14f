"""Tell whether a ledger is the one that a database has been following.

The database keeps the ledger's checksum at its newest entry. A copy that has fallen behind lacks
that entry, and one that has forked, or another ledger, has another checksum there.
"""

import json
from contextlib import suppress

from memory_api.store.ledger import lines
from memory_api.store.ledger.base import Ledger
from memory_api.store.ledger.errors import LedgerUnusable, LedgerUnwritable
from memory_api.store.ledger.lines import Mark

_SHARE_IT = "(all servers of a database must share one ledger)"


def fault(ledger: Ledger, mark: Mark) -> str | None:
    """How the ledger differs from that of a database at this mark. Usually it costs one `stat`."""
    if not mark.sequence or mark == ledger.last_known_mark():
        return None
    line = ledger.line_from(mark.sequence)
    if not line:
        return f"is older than the database {_SHARE_IT}"
    if mark.checksum is None or lines.mark_of(line) == mark:
        return None
    # A reset begins above every earlier number.
    began_for = lines.decode(line).get("deployment", "")
    if lines.sequence_of(line) > mark.sequence and began_for in (None, str(ledger.deployment)):
        return None
    return f"is another ledger than the database's, or a copy that has forked {_SHARE_IT}"


def seems_right(ledger: Ledger, mark: Mark) -> bool:
    """For each request. If not, `require` says why."""
    with suppress(LedgerUnusable):
        return not ledger.is_refused and not fault(ledger, mark)
    return False


def require(ledger: Ledger, mark: Mark, *, may_be_restored: bool = True) -> None:
    """Raises `LedgerUnusable`, and goes on doing so until the ledger has what it lacked.

    So a restore of an older database, which a stale copy would match, does not excuse it.
    """
    if ledger.is_remote and not (may_be_restored or ledger.is_refused or fault(ledger, mark)):
        return  # Reading the notes would cost each append two more calls.
    ledger.require_not_moved()
    note = _note_name(ledger)
    noted = _noted(ledger.read_note(note))
    for wanted in (mark, noted):
        if cause := fault(ledger, wanted):
            ledger.is_refused = True
            if wanted.sequence > noted.sequence:
                with suppress(LedgerUnwritable):
                    ledger.write_note(note, json.dumps(wanted).encode())
            raise LedgerUnusable(ledger.location, cause)
    ledger.is_refused = False
    if noted.sequence:
        with suppress(LedgerUnusable):
            ledger.remove_note(note)


def lasting_fault(ledger: Ledger, mark: Mark) -> str | None:
    """What `require` would refuse it for, without noting anything."""
    return fault(ledger, mark) or fault(ledger, _noted(ledger.read_note(_note_name(ledger))))


def _note_name(ledger: Ledger) -> str:
    return f"lacks-{ledger.deployment}.json"


def _noted(note: bytes | None) -> Mark:
    with suppress(ValueError, TypeError):
        return Mark(*json.loads(note or b""))
    return Mark()
