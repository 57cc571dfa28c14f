"""The geometry of a lineage graph: a column for each step, with sources on the left."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass

from memory_api.governance.record_lineage import RecordLineage, RelatedRecord

BOX_WIDTH, BOX_HEIGHT = 188, 58

_COLUMN, _ROW, _MARGIN = BOX_WIDTH + 52, BOX_HEIGHT + 14, 4
_CAPTION_WIDTH = 23


@dataclass(frozen=True)
class Box:
    record: RelatedRecord
    x: int
    y: int

    @property
    def caption(self) -> str:
        """As much of the title as fits. SVG does not wrap text."""
        title, used = " ".join(self.record.title.split()), 0
        for position, char in enumerate(title):
            used += 2 if unicodedata.east_asian_width(char) in "WF" else 1
            if used > _CAPTION_WIDTH:
                return f"{title[:position].rstrip()}…"
        return title


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    boxes: list[Box]
    arrows: list[str]  # SVG paths.
    links: list[tuple[RelatedRecord, RelatedRecord]]
    is_partial: bool
    box_width: int = BOX_WIDTH
    box_height: int = BOX_HEIGHT


def draw(lineage: RecordLineage) -> Drawing:
    columns = defaultdict(list)
    for ref, record in lineage.records.items():
        columns[record.step].append(ref)
    rows, leftmost = max(map(len, columns.values())), min(columns)
    boxes = {
        ref: Box(
            lineage.records[ref],
            x=_MARGIN + (step - leftmost) * _COLUMN,
            y=_MARGIN + row * _ROW + (rows - len(refs)) * _ROW // 2,
        )
        for step, refs in sorted(columns.items())
        for row, ref in enumerate(refs)
    }
    pairs = sorted(
        ((boxes[source], boxes[target]) for source, target in lineage.links),
        key=lambda pair: [(box.x, box.y) for box in pair],
    )
    # A conversation reads all that came of it, and a second arrow to each would only clutter.
    onward = {(a.record.id, b.record.id) for a, b in pairs if a.x < b.x}
    arrows = [_arrow(a, b) for a, b in pairs if (b.record.id, a.record.id) not in onward]
    overhang = 32 if any(source.x == target.x for source, target in pairs) else 0
    return Drawing(
        width=(len(columns) - 1) * _COLUMN + BOX_WIDTH + 2 * _MARGIN + overhang,
        height=(rows - 1) * _ROW + BOX_HEIGHT + 2 * _MARGIN,
        boxes=list(boxes.values()),
        arrows=arrows,
        links=[(source.record, target.record) for source, target in pairs],
        is_partial=lineage.is_partial,
    )


def _arrow(source: Box, target: Box) -> str:
    y1, y2 = source.y + BOX_HEIGHT // 2, target.y + BOX_HEIGHT // 2
    if source.x == target.x:
        x = source.x + BOX_WIDTH
        return f"M{x} {y1 + 12}C{x + 36} {y1 + 12} {x + 36} {y2 - 12} {x} {y2 - 12}"
    if source.x < target.x:
        x1, x2 = source.x + BOX_WIDTH, target.x
    else:  # Such as to a run that read a summary of what it had promoted.
        x1, x2, y1, y2 = source.x, target.x + BOX_WIDTH, y1 + 16, y2 + 16
    middle = (x1 + x2) // 2
    return f"M{x1} {y1}C{middle} {y1} {middle} {y2} {x2} {y2}"
