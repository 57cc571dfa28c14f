"""The follower's file, which says how far each store has come."""

import os
from pathlib import Path

from pydantic import BaseModel, TypeAdapter


class Progress(BaseModel):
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
    draft.replace(file)
