"""The follower's file, which says how far each store has come."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel, Field, TypeAdapter


class Progress(BaseModel):
    follower: str = Field(default_factory=lambda: uuid4().hex)
    """Tells it from other tenants' followers, in a store that keeps their positions."""
    position: str | None = None
    checked_at: float | None = None
    """When every copy was last checked. None while events may have been missed."""


_BY_STORE = TypeAdapter(dict[str, Progress])


def load(file: Path) -> dict[str, Progress]:
    try:
        return _BY_STORE.validate_json(file.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError:
        # It may be some other file, which must not be written over.
        raise ValueError(f"{file} is not a follower's file. Delete it, or name another.") from None


def save(file: Path, progress: dict[str, Progress]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.new")
    with draft.open("wb") as stream:
        stream.write(_BY_STORE.dump_json(progress))
        stream.flush()
        os.fsync(stream.fileno())
        if sys.platform == "darwin":  # Where that leaves the bytes in the drive's cache.
            import fcntl

            with suppress(OSError):  # Not every file system has it.
                fcntl.fcntl(stream, fcntl.F_FULLFSYNC)
    draft.replace(file)
