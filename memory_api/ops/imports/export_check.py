"""Notice that an export of our own is incomplete, though each line that it has is valid."""

from collections.abc import Iterator
from typing import Any

from memory_api.ops.imports import fields
from memory_api.ops.imports.items import Caveat, Place


class ExportCheck:
    """Goes by the closing line's counts. The checksum would not survive saving the file again."""

    def __init__(self) -> None:
        self._memories = 0
        self._unclosed: Place | None = None

    def line(self, record: dict[str, Any], place: Place, *, is_memory: bool) -> Iterator[Caveat]:
        if (line_type := fields.keyword(record["type"])) != "end":
            self._memories += line_type == "memory"
            self._unclosed = place if is_memory or self._unclosed else None
            return
        counts = record.get("counts")
        written = counts.get("memory") if isinstance(counts, dict) else None
        if isinstance(written, int) and written > self._memories:
            yield Caveat(f"this export has only {self._memories} of its {written} memories", place)
        if record.get("complete") is False:
            yield Caveat("this export says that it left out damaged records", place)
        self._memories, self._unclosed = 0, None

    def finish(self) -> Iterator[Caveat]:
        if self._unclosed:
            message = "this export has no closing line, so it may be cut short"
            yield Caveat(message, self._unclosed, is_cut_short=True)
