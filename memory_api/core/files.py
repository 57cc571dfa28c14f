"""Write files atomically, so that a power failure leaves each whole or absent."""

import errno
import fcntl
import glob
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_DRAFT = ".draft"


@contextmanager
def written_atomically(path: Path, *, replace: bool = True) -> Iterator[BinaryIO]:
    """Write a file with mode 600. Without `replace`, raise FileExistsError if one is there."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=_DRAFT)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            sync(descriptor)
        if replace:
            draft.replace(path)
        else:
            path.hardlink_to(draft)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def require_writable(folder: Path) -> None:
    """Raises `OSError` unless files can be made in it, or it can be made. Leaves nothing behind."""
    nearest = next(part for part in (folder, *folder.parents) if part.exists())
    tempfile.TemporaryFile(dir=nearest).close()


def remove_drafts(path: Path) -> None:
    """Delete the temporary files of a killed `written_atomically`, which may hold old keys."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.*{_DRAFT}"):
        draft.unlink(missing_ok=True)


def sync(descriptor: int) -> None:
    """On macOS, `fsync` leaves the bytes in the drive's cache, where a power failure loses them."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            # Some file systems, such as network ones, have only `fsync`.
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)
