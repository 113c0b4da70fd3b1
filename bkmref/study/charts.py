"""Line and bar charts as SVG, in middle tones that read on a white page and on a dark one."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

INK = "#788088"
COLOURS = ("#e8590c", "#1c7ed6", "#2f9e44", "#ae5ad6", "#c49000", "#0ca6b8", "#e0488a", "#8a9a1b")
LEFT, TOP, WIDTH, HEIGHT, LEGEND = 52, 12, 400, 280, 190
LINE_HEIGHT = 20


class Line(NamedTuple):
    label: str
    points: Sequence[tuple[float, float]]
    colour: str
    dashed: bool = False


def line_chart(title: str, lines: Sequence[Line], across: str, up: str) -> str:
    """The horizontal axis is logarithmic, so that equal ratios of size are equal distances."""
    lines = [line for line in lines if line.points]
    xs, ys = zip(*[point for line in lines for point in line.points] or [(1, 0)], strict=True)
    left, right = math.log10(min(xs)) - 0.02, math.log10(max(xs)) + 0.02
    step = next((step for step in (1, 2, 5) if max(ys) - min(ys) < 9 * step), 10)
    low, high = step * math.floor(min(ys) / step), step * (math.floor(max(ys) / step) + 1)

    def x(value: float) -> float:
        return round(LEFT + WIDTH * (math.log10(value) - left) / (right - left), 1)

    def y(value: float) -> float:
        return round(TOP + HEIGHT * (high - value) / (high - low), 1)

    bottom, parts, grid = TOP + HEIGHT, [], ""
    for level in range(low, high + 1, step):
        grid += f"M{LEFT} {y(level)}h{WIDTH}"
        parts.append(_text(LEFT - 8, y(level) + 4, level, "end"))
    digits = (1, 2, 5) if right - left < 3 else (1,)
    for tick in (digit * 10.0**power for power in range(-6, 4) for digit in digits):
        if left <= math.log10(tick) <= right:
            grid += f"M{x(tick)} {TOP}v{HEIGHT}"
            parts.append(_text(x(tick), bottom + 18, f"{tick:g}"))
    parts.append(f'<path d="{grid}" stroke="{INK}" opacity=".25"/>')
    parts.append(_text(LEFT + WIDTH / 2, bottom + 38, across))
    parts.append(f'<g transform="rotate(-90)">{_text(-TOP - HEIGHT / 2, 16, up)}</g>')
    for number, line in reversed(list(enumerate(lines))):  # the first is drawn on top
        path = " ".join(f"{x(a)},{y(b)}" for a, b in line.points)
        row, dashes = TOP + 10 + LINE_HEIGHT * number, "6 4" if line.dashed else "none"
        pen = f'fill="none" stroke="{line.colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        parts.append(f'<path d="M{path} M{LEFT + WIDTH + 14},{row}h26" {pen}/>')
        parts.append(_text(LEFT + WIDTH + 46, row + 4, line.label, "start"))
    return _svg(title, max(bottom + 48, 2 * TOP + LINE_HEIGHT * len(lines)), parts)


def bar_chart(title: str, shares: Mapping[str, float]) -> str:
    """Shares of a whole, the largest first."""
    parts, largest = [], max(shares.values()) or 1
    for number, (label, share) in enumerate(sorted(shares.items(), key=lambda item: -item[1])):
        top, length = TOP + LINE_HEIGHT * number, round(WIDTH * 0.9 * share / largest, 1)
        parts.append(_text(LEGEND + 20, top + 11, label, "end"))
        parts.append(f'<rect x="{LEGEND + 28}" y="{top}" width="{length}" height="14" fill="{COLOURS[1]}"/>')
        parts.append(_text(LEGEND + 34 + length, top + 11, f"{share:.1%}", "start"))
    return _svg(title, 2 * TOP + LINE_HEIGHT * len(shares), parts)


def _text(x: float, y: float, words: object, anchor: str = "middle") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(str(words))}</text>'


def _svg(title: str, height: int, parts: Sequence[str]) -> str:
    width = LEFT + WIDTH + LEGEND
    size = f'viewBox="0 0 {width} {height}" width="{width}"'
    font = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([start, f"<title>{escape(title)}</title>", *parts, "</svg>\n"])
