"""What can be wrong with a ledger, as an operator and as a caller are told."""

from memory_api.core.errors import SetupError, Unavailable
from memory_api.db.pool import Contended


class LedgerUnwritable(Unavailable):
    """The erasure ledger cannot be written, so nothing was changed. Retry once it can."""

    code = "ledger_unwritable"


class LedgerMismatch(Unavailable):
    """This server's erasure ledger does not match the database, so it serves nothing."""

    code = "ledger_mismatch"


class DatabaseBehind(Contended):
    """The erasure ledger had entries to carry out first, so nothing was changed. Retry."""


class LedgerUnusable(SetupError):
    way_out = (
        "put the newest intact copy back (or point MEMSTEWARD_LEDGER_DIR or MEMSTEWARD_LEDGER_URL "
        "at it), or run `memsteward ledger reset` to go on without it"
    )

    def __init__(self, location: str, fault: str, way_out: str | None = None) -> None:
        super().__init__(f"The erasure ledger {location} {fault}: {way_out or self.way_out}.")
        self.fault = fault

    def refusal(self) -> Unavailable:
        """The same for a reply, which must not show the location."""
        return LedgerMismatch(f"This server's erasure ledger {self.fault}. Tell the operator.")


class LedgerAway(LedgerUnusable):
    """Nothing is known to be wrong with the ledger itself."""

    way_out = "check MEMSTEWARD_LEDGER_URL, and boto3's endpoint and credentials"

    def refusal(self) -> Unavailable:
        return Unavailable(
            "The database may have been restored, and the erasure ledger cannot be reached to "
            "check it. Retry shortly."
        )
