"""The C kernels of the lossless profile. reference/lossless.py says what each does."""

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels
from bkmref.kernels.native import bridge
from bkmref.lossless.constants import CONTEXTS, TOKENS

_NO_MEMORY = -1


def decode_tile(
    stream: bytes | memoryview,
    states: int,
    mode: int,
    weights: NDArray[np.int8],
    table_of: NDArray[np.uint8],
    frequencies: NDArray[np.uint16],
    tile: Pixels,
) -> bool:
    _expect_tables(tile.shape[2], table_of, frequencies)
    data = np.frombuffer(stream, np.uint8)
    tables = table_of, frequencies, len(frequencies)
    return bool(_call("lossless_decode_tile", *_model(tile, mode, weights), data, len(data), states, *tables))


def analyse_tile(
    tile: Pixels, mode: int, weights: NDArray[np.int8]
) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    symbols, counts = np.empty(tile.size, np.uint32), np.zeros((tile.shape[2], CONTEXTS, TOKENS), np.uint32)
    _call("lossless_analyse_tile", *_model(tile, mode, weights), symbols, counts)
    return symbols, counts


def write_tile(
    symbols: NDArray[np.uint32],
    rows: int,
    columns: int,
    states: int,
    table_of: NDArray[np.uint8],
    frequencies: NDArray[np.uint16],
) -> bytes:
    planes = len(table_of)
    bridge.expect_shape(symbols, rows * columns * planes)
    _expect_tables(planes, table_of, frequencies)
    words = np.empty(2 * (len(symbols) + states), np.uint16)
    count = _call(
        "lossless_write_tile",
        symbols,
        rows,
        columns,
        planes,
        states,
        table_of,
        frequencies,
        words,
        len(words),
    )
    return words[-count:].tobytes()


def _model(tile: Pixels, mode: int, weights: NDArray[np.int8]) -> tuple[object, ...]:
    """A tile may be a view of a larger picture, so C gets the bytes that it spans and its row stride."""
    rows, columns, planes = tile.shape
    bridge.expect_shape(weights, planes, planes, 6)
    if not tile[0].flags.c_contiguous or tile.strides[0] < 0:
        raise ValueError("a kernel needs a tile whose rows are contiguous")
    size = (rows - 1) * tile.strides[0] + tile[0].nbytes
    span = np.lib.stride_tricks.as_strided(tile[0].reshape(-1).view(np.uint8), (size,), (1,))
    return span, tile.strides[0], rows, columns, planes, 8 * tile.itemsize, mode, weights


def _expect_tables(planes: int, table_of: NDArray[np.uint8], frequencies: NDArray[np.uint16]) -> None:
    bridge.expect_shape(table_of, planes, CONTEXTS)
    bridge.expect_shape(frequencies, int(table_of.max()) + 1, TOKENS)


def _call(kernel: str, *arguments: object) -> int:
    if (result := bridge.call(kernel, *arguments)) == _NO_MEMORY:
        raise MemoryError
    return result
