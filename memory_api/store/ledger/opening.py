"""Choose a ledger by its location. Nothing is read yet."""

from pathlib import Path

from memory_api.core.bucket import Bucket
from memory_api.core.settings import Settings
from memory_api.store.ledger.base import Ledger
from memory_api.store.ledger.bucket import BucketLedger
from memory_api.store.ledger.file import FileLedger


def ledger_of(settings: Settings) -> Ledger:
    return ledger_at(settings.ledger_url or settings.ledger_folder)


def ledger_at(place: Path | str) -> Ledger:
    """A folder, or the URL of a bucket."""
    return FileLedger(place) if isinstance(place, Path) else BucketLedger(Bucket(place))
