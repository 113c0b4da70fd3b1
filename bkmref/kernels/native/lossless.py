"""The C kernels of the lossless profile. reference/lossless/ says what each does."""

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels
from bkmref.kernels.native import bridge
from bkmref.lossless.constants import CONTEXTS, MAX_STATES, MAX_TILE_PIXELS, TOKENS

_NO_MEMORY = -1


def decode_linear(
    stream: bytes | memoryview,
    table_of: NDArray[np.uint8],
    frequencies: NDArray[np.uint16],
    states: int,
    weights: NDArray[np.int8],
    tile: Pixels,
) -> bool:
    rows, columns, planes = tile.shape
    _expect_limits(rows, columns, states)
    bridge.expect_shape(weights, planes, 6 * planes)
    data, tables = np.frombuffer(stream, np.uint8), _tables(planes, table_of, frequencies)
    return bool(_call("decode_linear", data, len(data), *tables, states, weights, *_tile(tile)))


def analyse_linear(tile: Pixels, weights: NDArray[np.int8]) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    rows, columns, planes = tile.shape
    _expect_limits(rows, columns)
    bridge.expect_shape(weights, planes, 6 * planes)
    symbols, counts = np.empty(tile.size, np.uint32), np.zeros((planes, CONTEXTS, TOKENS), np.uint32)
    _call("analyse_linear", *_tile(tile), weights, symbols, counts)
    return symbols, counts


def write_linear(
    symbols: NDArray[np.uint32],
    table_of: NDArray[np.uint8],
    frequencies: NDArray[np.uint16],
    states: int,
    rows: int,
    columns: int,
) -> bytes:
    planes = len(table_of)
    _expect_limits(rows, columns, states)
    bridge.expect_shape(symbols, rows * columns * planes)
    tables = _tables(planes, table_of, frequencies)
    # Room for the worst case would make malloc hand its heap back after each tile, and fault it in again.
    for room in (3 * len(symbols) // 4, 2 * len(symbols)):
        words = np.empty(room + 2 * states + 1, np.uint16)
        if count := _call("write_linear", symbols, *tables, states, rows, columns, planes, words, len(words)):
            break
    return words[-count:].tobytes()


def decode_drawn(
    stream: bytes | memoryview, table_of: NDArray[np.uint8], frequencies: NDArray[np.uint16], tile: Pixels
) -> bool:
    data, tables = np.frombuffer(stream, np.uint8), _tables(tile.shape[2] + 1, table_of, frequencies)
    return bool(_call("decode_drawn", data, len(data), *tables, *_tile(tile)))


def analyse_drawn(tile: Pixels) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    rows, columns, planes = tile.shape
    symbols = np.empty(rows * columns * (planes + 2), np.uint32)
    counts = np.zeros((planes + 1, CONTEXTS, TOKENS), np.uint32)
    return symbols[: _call("analyse_drawn", *_tile(tile), symbols, counts)], counts


def write_drawn(
    symbols: NDArray[np.uint32], table_of: NDArray[np.uint8], frequencies: NDArray[np.uint16]
) -> bytes:
    words, tables = np.empty(2 * len(symbols) + 2, np.uint16), _tables(len(table_of), table_of, frequencies)
    return words[-_call("write_drawn", symbols, len(symbols), *tables, words, len(words)) :].tobytes()


def _tile(tile: Pixels) -> tuple[object, ...]:
    """A tile may be a view of a larger picture, so C gets the bytes that it spans and its row stride."""
    first_row, stride = tile[0], tile.strides[0]
    if not first_row.flags.c_contiguous or stride < 0 or tile.shape[2] not in (1, 3):
        raise ValueError("a kernel needs a tile of 1 or 3 planes whose rows are contiguous")
    size = (len(tile) - 1) * stride + first_row.nbytes
    span = np.lib.stride_tricks.as_strided(first_row.reshape(-1).view(np.uint8), (size,), (1,))
    return span, stride, *tile.shape, 8 * tile.itemsize


def _tables(groups: int, table_of: NDArray[np.uint8], frequencies: NDArray[np.uint16]) -> tuple[object, ...]:
    bridge.expect_shape(table_of, groups, CONTEXTS)
    bridge.expect_shape(frequencies, int(table_of.max()) + 1, TOKENS)
    return table_of, frequencies, len(frequencies)


def _expect_limits(rows: int, columns: int, states: int = 1) -> None:
    if rows * columns > MAX_TILE_PIXELS or not 1 <= states <= MAX_STATES:
        raise ValueError("a kernel needs a tile and states within the limits of clauses 6.1 and 6.3")


def _call(kernel: str, *arguments: object) -> int:
    if (result := bridge.call(f"lossless_{kernel}", *arguments)) == _NO_MEMORY:
        raise MemoryError
    return result
