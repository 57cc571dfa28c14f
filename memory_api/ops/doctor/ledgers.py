"""Check that the ledger can be read and written, is intact, and is the database's."""

from collections.abc import Iterator

from memory_api.ops.doctor.database import Patient
from memory_api.store.ledger import applied, matching
from memory_api.store.ledger.errors import LedgerUnusable
from memory_api.store.ledger.opening import ledger_of
from memory_api.store.maintenance.inspection import Finding

NAME = "ledger"


def check(patient: Patient) -> Iterator[Finding]:
    ledger = ledger_of(patient.settings)
    if patient.is_new and not ledger.exists():
        ledger.require_creatable()
        yield Finding(NAME, "ok", f"The first start will create {ledger.location}.")
        return
    ledger.verify()
    ledger.check()
    if not (connection := patient.current) or not patient.key:
        detail = f"{ledger.location} is intact and writable. It was not compared with the database."
        yield Finding(NAME, "ok", detail)
        return
    ledger.deployment = patient.key.deployment_id
    last = ledger.last_sequence()  # First, or an entry made meanwhile would seem to be missed.
    done = applied.read(connection)
    if cause := matching.lasting_fault(ledger, done.newest):
        raise LedgerUnusable(ledger.location, cause)
    if done.cover(last):
        yield Finding(NAME, "ok", f"{ledger.location} is intact, writable and the database's.")
    else:
        detail = "It has entries that the database lacks, as after a restore."
        yield Finding(NAME, "warning", detail, "Start a server, which replays them first.")
