"""Where a diagram's boxes and arrows go. Lengths are in points, from the upper left corner."""

from dataclasses import dataclass

from leaklab.plots.chart import Diagram
from leaklab.plots.fonts import fitted, text_height

_COLUMN_GAP, _ROW_GAP, _PADDING = 1.5, 1.7, 0.45  # In font sizes.


@dataclass(frozen=True)
class PlacedNode:
    """A node's rectangle, and its texts as they are wrapped in it."""

    left: float
    top: float
    width: float
    height: float
    title: str
    detail: str
    text_height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def middle(self) -> float:
        return self.left + self.width / 2


def place(diagram: Diagram, width: float, font: float, small: float) -> dict[str, PlacedNode]:
    """Lay out a diagram's nodes, and return each one's rectangle by name.

    Columns are equally wide, and each row is as tall as its longest text.
    """
    nodes, gap, padding = diagram.nodes, _COLUMN_GAP * font, _PADDING * font
    pitch = (width + gap) / max(node.column + node.span for node in nodes.values())
    placed, top = {}, 0.0
    for row in sorted({node.row for node in nodes.values()}):
        texts = {}
        for name, node in nodes.items():
            if node.row == row:
                room = pitch * node.span - gap - 2 * padding
                title = fitted(node.title, room, font, 4, bold=True)
                detail = "\n".join(
                    fitted(line, room, small, 9) for line in node.detail.splitlines()
                )
                texts[name] = title, detail, text_height(title, font) + text_height(detail, small)
        height = max(tall for *_, tall in texts.values()) + 2 * padding
        for name, text in texts.items():
            left, wide = pitch * nodes[name].column, pitch * nodes[name].span - gap
            placed[name] = PlacedNode(left, top, wide, height, *text)
        top += height + _ROW_GAP * font
    return placed


def route(start: PlacedNode, end: PlacedNode) -> list[tuple[float, float]]:
    """The points of an arrow's path: along a row, straight down, or down and then across."""
    if start.top == end.top:
        level = start.top + start.height / 2
        ends = (start.right, end.left) if start.left < end.left else (start.left, end.right)
        return [(x, level) for x in ends]
    left, right = max(start.left, end.left), min(start.right, end.right)
    if left < right:
        return [((left + right) / 2, start.bottom), ((left + right) / 2, end.top)]
    level, side = end.top + end.height / 2, end.left if start.left < end.left else end.right
    return [(start.middle, start.bottom), (start.middle, level), (side, level)]
