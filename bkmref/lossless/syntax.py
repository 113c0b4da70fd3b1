"""Clauses 6.1 to 6.4: the fields of a lossless part, read and written. No choices are made here."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels
from bkmref.container import Header
from bkmref.fields import Reader, varint
from bkmref.frequencies import normalise
from bkmref.lossless.constants import (
    CONTEXTS,
    DRAWN,
    FLAT,
    LINEAR,
    MAX_STATES,
    MAX_TILE_PIXELS,
    MIN_TILE_SIDE,
    MODES,
    PRECISION,
    SHARES,
    TOKENS,
)
from bkmref.parallel import spans
from bkmref.window import Window


@dataclass(frozen=True)
class Layout:
    """Clauses 6.1 and 6.2. `level_runs` holds (level_step, level_count) pairs."""

    planes: int
    tile_width: int
    tile_height: int
    level_runs: Sequence[tuple[int, int]] = ()

    def tiles(self, width: int, height: int) -> list[Window]:
        grid = product(spans(height, self.tile_height), spans(width, self.tile_width))
        return [Window(left, top, right, bottom) for (top, bottom), (left, right) in grid]

    def levels(self) -> NDArray[np.int64]:
        steps, counts = np.transpose(self.level_runs)
        return steps.repeat(counts).cumsum() - 1


@dataclass(frozen=True)
class Tables:
    """Clause 6.4."""

    new_table: NDArray[np.uint8]  # [group, context]: 1 where a table begins, as one must at context 0
    shares: NDArray[np.uint8]  # [table, token]

    def for_kernels(self) -> tuple[NDArray[np.uint8], NDArray[np.uint16]]:
        """Which table each group and context has, and the frequencies of each table."""
        table_of = self.new_table.cumsum(dtype=np.uint8).reshape(-1, CONTEXTS) - 1
        return table_of, normalise(SHARES.take(self.shares), PRECISION).astype(np.uint16)


def write_part(layout: Layout, tiles: Sequence[bytes]) -> bytes:
    runs = [number for run in layout.level_runs for number in run]
    numbers = [layout.tile_width, layout.tile_height, len(layout.level_runs), *runs, *map(len, tiles)]
    return b"".join([bytes([layout.planes]), *map(varint, numbers), *tiles])


def read_part(reader: Reader, header: Header) -> tuple[Layout, list[Reader]]:
    """Clause 6.1: the layout, and a reader for each tile."""
    if (planes := reader.unsigned("planes")) not in (1, header.colours):
        raise reader.invalid(f"planes is {planes}, but colours is {header.colours}", "6.1")
    width, height = (
        reader.within(name, reader.varint(name), min(side, MIN_TILE_SIDE), side, "6.1")
        for name, side in (("tile_width", header.width), ("tile_height", header.height))
    )
    reader.within("tile_width * tile_height", width * height, 1, MAX_TILE_PIXELS, "6.1")
    layout = Layout(planes, width, height, _read_level_runs(reader, header.depth))
    sizes = [
        reader.varint("tile_size") for _ in range(-(-header.width // width) * -(-header.height // height))
    ]
    tiles = []
    for size in sizes:
        start = reader.start + reader.position
        tiles.append(Reader(reader.take("a tile", size), start, "tile"))
    reader.finish("6.1")
    return layout, tiles


def read_mode(reader: Reader) -> int:
    return reader.within("mode", reader.unsigned("mode"), 0, len(MODES) - 1, "6.3")


def write_plain_tile(mode: int, values: Pixels) -> bytes:
    """Clause 6.3: a flat tile from its one pixel, or a stored tile from all of them."""
    return bytes([mode]) + values.astype(f"<u{values.itemsize}", copy=False).tobytes()


def read_plain_tile(reader: Reader, mode: int, tile: Pixels) -> None:
    """Clause 6.3: fills a flat or stored tile."""
    rows, columns, planes = (1, 1, tile.shape[2]) if mode == FLAT else tile.shape
    data = reader.take("values", rows * columns * planes * tile.itemsize)
    reader.finish("6.3")
    values = np.frombuffer(data, f"<u{tile.itemsize}").reshape(rows, columns, planes)
    # numpy spreads a whole row over a tile many times faster than it spreads one pixel.
    tile[:] = values.repeat(tile.shape[1], 1) if mode == FLAT else values


def write_linear_tile(states: int, weights: NDArray[np.int8], tables: Tables, stream: bytes) -> bytes:
    """Clause 6.3. `weights` is [plane, 6 * planes], of which each plane uses the first 6 * plane + 5."""
    used = [row.tobytes()[: 6 * plane + 5] for plane, row in enumerate(weights)]
    return b"".join([bytes([LINEAR, states]), *used, _write_tables(tables), stream])


def read_linear_fields(reader: Reader, planes: int) -> tuple[int, NDArray[np.int8]]:
    """Clause 6.3: `states` and `weights`."""
    states = reader.within("states", reader.unsigned("states"), 1, MAX_STATES, "6.3")
    rows = [bytes(reader.take("weights", 6 * plane + 5)).ljust(6 * planes, b"\0") for plane in range(planes)]
    return states, np.frombuffer(b"".join(rows), np.int8).reshape(planes, -1)


def write_drawn_tile(tables: Tables, stream: bytes) -> bytes:
    """Clause 6.3."""
    return bytes([DRAWN]) + _write_tables(tables) + stream


def read_tables(reader: Reader, groups: int) -> Tables:
    """Clause 6.4."""
    masks = reader.take("new_table", groups * CONTEXTS // 8)
    if not all(byte & 1 for byte in masks[:: CONTEXTS // 8]):
        raise reader.invalid("new_table gives context 0 no table", "6.4")
    new_table = np.unpackbits(np.frombuffer(masks, np.uint8), bitorder="little").reshape(groups, CONTEXTS)
    rows = []
    for _ in range(np.count_nonzero(new_table)):
        count = reader.within("token_count", reader.take("token_count", 1)[0], 1, TOKENS, "6.4")
        if not (row := reader.take("shares", count))[-1]:
            raise reader.invalid("the last of a table's shares is 0", "6.4")
        rows.append(bytes(row).ljust(TOKENS, b"\0"))
    return Tables(new_table, np.frombuffer(b"".join(rows), np.uint8).reshape(-1, TOKENS))


def _write_tables(tables: Tables) -> bytes:
    pieces = [np.packbits(tables.new_table, bitorder="little").tobytes()]
    for row in tables.shares:
        shares = row.tobytes().rstrip(b"\0")
        pieces += [bytes([len(shares)]), shares]
    return b"".join(pieces)


def _read_level_runs(reader: Reader, depth: int) -> list[tuple[int, int]]:
    """Clause 6.2."""
    runs, level = [], -1
    for _ in range(reader.varint("level_runs")):
        step = reader.within("level_step", reader.varint("level_step"), 1, 2**depth, "6.2")
        count = reader.within("level_count", reader.varint("level_count"), 1, 2**depth, "6.2")
        level = reader.within("a level", level + step * count, 0, 2**depth - 1, "6.2")
        runs.append((step, count))
    return runs
