"""Name the extra to install when an integration's library is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as missing:
        advice = f"Install the extra: pip install 'memsteward-client[{extra}]'"
        raise ModuleNotFoundError(f"{missing}. {advice}", name=missing.name) from missing
