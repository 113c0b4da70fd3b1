"""Clauses 4.3 and 4.13: how a picture divides into layers and tiles, and which of them a window needs."""

from functools import lru_cache
from typing import NamedTuple

from bkmref.parallel import spans
from bkmref.window import Window


class TileRow(NamedTuple):
    """Tiles side by side, which are parsed together."""

    box: Window  # in blocks
    sections: slice  # of the layer's
    # The rows of the window that no other row of tiles reaches. Tokens overhang their tile by 2.
    top: int
    bottom: int


class Stage(NamedTuple):
    """The work on one layer."""

    layer: int
    grid: tuple[int, int]
    window: Window  # in samples
    tile_rows: tuple[TileRow, ...]


def grid(width: int, height: int, layer: int) -> tuple[int, int]:
    """A layer's rows and columns of blocks."""
    return -(-height >> 2 + layer), -(-width >> 2 + layer)


def tiles(rows: int, columns: int, size: int) -> list[Window]:
    """In blocks, and in the order of their sections."""
    across = spans(columns, size)
    return [Window(left, top, right, bottom) for top, bottom in spans(rows, size) for left, right in across]


@lru_cache(16)  # pictures mostly come in a few sizes
def stages(width: int, height: int, layers: int, tile_bits: int, last: int, window: Window) -> list[Stage]:
    """What it takes to decode a window of layer `last`, coarsest layer first."""
    found: list[Stage] = []
    for layer in range(last, layers):
        rows, columns = grid(width, height, layer)
        if found:  # doubling looks two samples each way
            window = window.around(4, 2, 4 * columns, 4 * rows)
        side, (down, across) = 4 << tile_bits, grid(width, height, layer + tile_bits)
        left, first, right, end = window.around(2, side, across, down)
        tile_rows = (
            TileRow(
                Window(left, row, right, row + 1).enlarged(1 << tile_bits, columns, rows),
                slice(row * across + left, row * across + right),
                top=window.top if row == first else side * row + 2,
                bottom=window.bottom if row + 1 == end else side * (row + 1) - 2,
            )
            for row in range(first, end)
        )
        found.insert(0, Stage(layer, (rows, columns), window, tuple(tile_rows)))
    return found
