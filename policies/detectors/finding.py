"""What a detector reports."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

Category = Literal["credential", "identifier", "contact", "order", "sensitive"]
Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Finding:
    """A span of a text, by its offsets alone, so that a finding is safe to log."""

    category: Category
    detector: str
    start: int
    end: int

    def is_among(self, targets: Collection[str]) -> bool:
        """`targets` are names of categories and of detectors."""
        return self.category in targets or self.detector in targets
