"""A small SVG bar chart, with the first row picked out."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

_NAMES_WIDTH, _PANEL_WIDTH, _LONGEST_BAR, _ROW, _TOP = 170, 220, 160, 28, 40
_FIRST, _OTHERS = "#2563eb", "#9ca3af"


@dataclass(frozen=True)
class Panel:
    title: str
    values: Sequence[float]
    number_format: str


def bar_chart(names: Sequence[str], panels: Sequence[Panel]) -> str:
    width, height = _NAMES_WIDTH + _PANEL_WIDTH * len(panels), _TOP + _ROW * len(names) + 8
    shapes = [_text(12, _TOP + _ROW * row + 14, name) for row, name in enumerate(names)]
    for column, panel in enumerate(panels):
        left = _NAMES_WIDTH + _PANEL_WIDTH * column
        shapes.append(_text(left, 24, panel.title, 'font-weight="600"'))
        for row, value in enumerate(panel.values):
            top, length = _TOP + _ROW * row, round(_LONGEST_BAR * value / max(panel.values), 1)
            colour = _OTHERS if row else _FIRST
            shapes += [
                f'<rect x="{left}" y="{top}" width="{length}" height="18" fill="{colour}"/>',
                _text(left + length + 6, top + 14, panel.number_format.format(value)),
            ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            'font-family="sans-serif" font-size="13" fill="#1f2937">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{escape(text)}</text>'
