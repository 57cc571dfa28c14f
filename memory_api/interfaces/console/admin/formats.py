"""Stored values as an admin reads them."""

from datetime import UTC, datetime

from memory_api.interfaces.console.formats import counted


def timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def clipped(text: str, length: int) -> str:
    """Says how much is left out, so that nobody takes a part for the whole."""
    if len(text) <= length:
        return text
    return f"{text[:length]}… [{counted(len(text) - length, 'more character')}]"
