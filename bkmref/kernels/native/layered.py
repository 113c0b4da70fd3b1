"""The layered profile's kernels in C. The reference versions say what each does."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bkmref.kernels.layered_data import (
    MAX_TILE,
    MAX_TOKENS,
    TOKEN,
    Blocks,
    Colour,
    Fault,
    Integers,
    Layer,
    Region,
    Search,
    SectionError,
    Tables,
    Tokens,
)
from bkmref.kernels.native.bridge import call, expect_shape, register_record, struct
from bkmref.window import Window

NEEDS_ROOM, NO_MEMORY = -3, -4
_structs: WeakKeyDictionary[Tables | Search, Any] = WeakKeyDictionary()
register_record(TOKEN, "Token")


def parse_tiles(
    tables: Tables,
    data: NDArray[np.uint8],
    sections: Sequence[tuple[int, int, int]],
    layer: int,
    grid: tuple[int, int, int],
    tile_size: int,
    box: Window,
    parent_summary: NDArray[np.int8] | None,
    summary: NDArray[np.int8] | None,
) -> Tokens:
    planes, rows, columns = grid
    left, top, right, bottom = box
    _expect(bottom - top <= tile_size <= MAX_TILE and len(sections) == -((left - right) // tile_size))
    _check_tile(grid, box, parent_summary, summary)
    fields = [field for section in sections for field in section]
    _expect(sections[-1][0] + sections[-1][1] <= len(data))
    starts = np.empty((bottom - top) * planes + 1, np.int32)
    capacity = sum(fields[1::3]) * 5 // 8 + 64  # in photographs a token takes over 14 bits
    while True:
        items = np.empty(capacity, TOKEN)
        count = call(
            "parse_tiles", _tables(tables), data, fields, layer, planes, rows, columns, tile_size, box,
            parent_summary, summary, starts, items, capacity,
        )  # fmt: skip
        if count >= 0:
            return Tokens(top, starts, items[:count])
        index, fault = divmod(-count, 8)
        if _checked(-fault) != NEEDS_ROOM:
            raise SectionError(index, Fault(fault))
        capacity *= 4


def render(
    tables: Tables,
    tokens: Tokens,
    above: Tokens | None,
    steps: Sequence[int],
    parent: Region | None,
    region: Region,
    top: int,
    bottom: int,
    colour: Colour | None,
) -> None:
    planes, (samples, window) = len(steps), region
    channels = 4 if colour and (colour.depth, planes, samples.shape[2]) == (8, 3, 4) else planes
    expect_shape(samples, *((*window.shape, channels) if colour else (planes, *window.shape)))
    _expect(window.top <= top <= bottom <= window.bottom and tokens.starts[-1] == len(tokens.items))
    _expect(samples.itemsize == (colour.depth // 8 if colour else 2))
    fields = colour and _fields(colour)
    last_row = (above.starts[-planes - 1 :], above.items) if above else (None, None)
    _checked(
        call(
            "render", _tables(tables), tokens.starts, tokens.items, tokens.first_row,
            (len(tokens.starts) - 1) // planes, *last_row, steps, planes, *(parent or (None, (0, 0, 0, 0))),
            samples, window, top, bottom, fields, channels,
        )
    )  # fmt: skip


def list_symbols(
    tables: Tables,
    blocks: Blocks,
    layer: int,
    box: Window,
    parent_summary: NDArray[np.int8] | None,
    summary: NDArray[np.int8],
) -> NDArray[np.uint32]:
    planes, rows, columns = blocks.counts.shape
    _check_tile((planes, rows, columns), box, parent_summary, summary, blocks)
    counts = blocks.counts[box.slices()]
    # A block takes a gain symbol, a token that and three more codes, a wake two, and a phase two.
    codes = np.empty(counts.size + 6 * int(counts.sum(dtype=np.uint32)) + 8 * planes, np.uint32)
    arguments = layer, planes, rows, columns, box, parent_summary, summary, codes
    return codes[: _checked(call("list_symbols", _tables(tables), *blocks, *arguments))]


def pack_symbols(tables: Tables, codes: NDArray[np.uint32], states: int) -> bytes:
    words = np.empty(len(codes) + 2 * states + 1, np.uint16)
    count = call("pack_symbols", _tables(tables), codes, len(codes), states, words[-1:])
    return words[-1 - count : -1].astype("<u2", copy=False).tobytes()


def split_planes(
    pixels: Integers,
    colour: Colour,
    matrix: Sequence[int],
    layer: Layer,
    overshoot: bool,
    top: int,
    bottom: int,
) -> None:
    height, width, planes = pixels.shape
    for samples in layer.goal, layer.picture:
        expect_shape(samples, planes, -(-height // 4) * 4, -(-width // 4) * 4)
    _expect(colour.depth == 8 * pixels.itemsize and len(colour.matrix) == len(matrix) == planes**2)
    _expect(0 <= top <= bottom <= layer.goal.shape[1])
    picture = layer.picture if overshoot else None
    call("split_planes", pixels, *pixels.shape, _fields(colour), matrix, picture, layer.goal, top, bottom)


def pass_error_down(fine: Layer, coarse: Layer, top: int, bottom: int) -> None:
    _expect(0 <= top <= bottom <= coarse.goal.shape[1])
    _checked(
        call(
            "pass_error_down", fine.goal, fine.picture, *fine.goal.shape, coarse.goal, coarse.picture,
            *coarse.goal.shape[1:], top, bottom,
        )
    )  # fmt: skip


def measure_busyness(
    plane: NDArray[np.int16], floor: float, busyness: NDArray[np.float32], top: int, bottom: int
) -> None:
    rows, columns = busyness.shape
    expect_shape(plane, 4 * rows, 4 * columns)
    _expect(0 <= top <= bottom <= rows)
    _checked(call("measure_busyness", plane, rows, columns, floor, busyness, top, bottom))


def refine_tile(
    tables: Tables,
    search: Search,
    layer: Layer,
    parent: Layer | None,
    masking: NDArray[np.float32] | None,
    steps: Sequence[int],
    lambdas: Sequence[float],
    swap: bool,
    box: Window,
) -> None:
    planes, rows, columns = layer.blocks.counts.shape
    _check_tile((planes, rows, columns), box, parent.summary if parent else None, layer.summary, layer.blocks)
    for samples in layer.goal, layer.picture:
        expect_shape(samples, planes, 4 * rows, 4 * columns)
    _expect(len(steps) == len(lambdas) == planes and (masking is None or masking.shape == (rows, columns)))
    above = (parent.picture, parent.summary) if parent else (None, None)
    if search not in _structs:
        _, cells, list_size = search.found_atoms.shape
        sizes = {"shape_count": len(search.norms), "cell_count": cells, "list_size": list_size}
        _structs[search] = struct("Search", **sizes, **vars(search))
    _checked(
        call(
            "refine_tile", _tables(tables), _structs[search], layer.number, planes, rows, columns, layer.goal,
            layer.picture, *layer.blocks, layer.summary, *above, masking, steps, lambdas, swap, box,
        )
    )  # fmt: skip


def sum_shapes(
    error: NDArray[np.int16],
    counts: NDArray[np.uint8],
    slots: NDArray[np.int16],
    step: int,
    sums: NDArray[np.int64],
    weights: NDArray[np.int64],
) -> None:
    rows, columns = counts.shape
    expect_shape(error, 4 * rows + 4, 4 * columns + 4)
    expect_shape(slots, MAX_TOKENS, rows, columns, 2)
    expect_shape(sums, len(weights), 64)
    call("sum_shapes", error, rows, columns, counts, slots, step, sums, weights)


def _tables(tables: Tables) -> Any:
    if (pointer := _structs.get(tables)) is None:
        pointer = _structs[tables] = struct("Tables", **vars(tables))
    return pointer


def _fields(colour: Colour) -> list[int]:
    return [*colour[:3], *(*colour.mean, 0, 0)[:3], *colour.matrix]


def _check_tile(
    grid: tuple[int, int, int],
    box: Window,
    parent_summary: NDArray[np.int8] | None,
    summary: NDArray[np.int8] | None,
    blocks: Blocks | None = None,
) -> None:
    planes, rows, columns = grid
    left, top, right, bottom = box
    _expect(0 <= left < right <= columns and 0 <= top < bottom <= rows and not (left | top) & 1)
    _expect(summary is None or summary.shape == (planes, 3, rows, columns))
    _expect(
        parent_summary is None or parent_summary.shape == (planes, 3, (rows + 1) // 2, (columns + 1) // 2)
    )
    if blocks:
        _expect(max(box.shape) <= MAX_TILE and blocks.slots.shape == (planes, MAX_TOKENS, rows, columns, 2))


def _expect(condition: object) -> None:
    if not condition:
        raise ValueError("a kernel's arguments do not fit together")


def _checked(status: int) -> int:
    if status == NO_MEMORY:
        raise MemoryError
    return status
