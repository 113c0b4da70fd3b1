"""Chapter 6: from a lossless part to pixels."""

from collections import Counter
from typing import Any

import numpy as np

from bkmref.arguments import Pixels
from bkmref.container import File
from bkmref.fields import Reader
from bkmref.kernels import lossless as kernel
from bkmref.lossless import syntax
from bkmref.lossless.constants import FLAT, LINEAR, MODES, STORED
from bkmref.parallel import map_threads
from bkmref.window import Window


def decode(file: File, window: Window, threads: int) -> Pixels:
    """The colours within `window`. Only the tiles that it touches are decoded."""
    header = file.header
    layout, readers = syntax.read_part(file.parts["colour"].reader(), header)
    levels = layout.levels().astype(header.dtype) if layout.level_runs else None
    pixels = np.empty((*window.shape, header.colours), header.dtype)

    def place(job: tuple[Window, Reader]) -> None:
        area, reader = job
        target = pixels[_overlap(area, window)]
        shape = (*area.shape, layout.planes)
        tile = target if target.shape == shape else np.empty(shape, header.dtype)
        decode_tile(reader, tile)
        if levels is not None:
            tile[:] = levels.take(tile, mode="clip")
        if tile is not target:
            for channel in range(header.colours):  # much faster than to broadcast grey over the last axis
                target[..., channel] = tile[_overlap(window, area)][..., channel % layout.planes]

    tiles = zip(layout.tiles(header.width, header.height), readers, strict=True)
    jobs = [(area, reader) for area, reader in tiles if pixels[_overlap(area, window)].size]
    # A thread takes longer to start than a small mask takes to decode.
    worth_threads = pixels.size > 2**21 or sum(reader.remaining for _, reader in jobs) > 2**14
    map_threads(place, jobs, threads if worth_threads else 1)
    return pixels


def describe(file: File) -> dict[str, Any]:
    """The layout, and how many tiles have each mode."""
    layout, readers = syntax.read_part(file.parts["colour"].reader(), file.header)
    return {
        "planes": layout.planes,
        "tile_width": layout.tile_width,
        "tile_height": layout.tile_height,
        "levels": sum(count for _, count in layout.level_runs) or 2**file.header.depth,
        "tiles": dict(Counter(MODES[syntax.read_mode(reader)] for reader in readers)),
    }


def decode_tile(reader: Reader, tile: Pixels) -> None:
    """Clause 6.3: fills `tile` with the values that `reader` holds."""
    mode = syntax.read_mode(reader)
    if mode in (FLAT, STORED):
        syntax.read_plain_tile(reader, mode, tile)
        return
    planes = tile.shape[2]
    if mode == LINEAR:
        states, weights = syntax.read_linear_fields(reader, planes)
        tables = syntax.read_tables(reader, planes).for_kernels()
        valid = kernel.decode_linear(reader.take("stream", reader.remaining), *tables, states, weights, tile)
    else:
        tables = syntax.read_tables(reader, planes + 1).for_kernels()
        valid = kernel.decode_drawn(reader.take("stream", reader.remaining), *tables, tile)
    if not valid:
        raise reader.invalid("a tile's stream does not hold exactly its samples", "3.1")


def _overlap(area: Window, frame: Window) -> tuple[slice, slice]:
    """Where `area` lies in an array that holds `frame`."""
    rows = slice(max(area.top - frame.top, 0), max(area.bottom - frame.top, 0))
    return rows, slice(max(area.left - frame.left, 0), max(area.right - frame.left, 0))
