"""Clauses 6.5 to 6.8: the samples of one predicted tile, to and from a rANS stream.

A tile is an array (rows, columns, planes). A *symbol* is a sample's `context << 16 | folded`, and symbols
are in the order of the stream: by wave, then by plane, then by row.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels
from bkmref.kernels.reference import rans
from bkmref.lossless.constants import (
    CHANNELS,
    CONTEXTS,
    LINEAR,
    NEIGHBOURS,
    PRECISION,
    TOKEN_BASE,
    TOKEN_BITS,
    TOKENS,
)

Integers = NDArray[np.int64]
ACTIVITY_WEIGHTS = np.array([2, 2, 1, 1, 1, 1])  # in the order of NEIGHBOURS
CONTEXT_FLOORS = np.array([(2 + c % 2 << c // 2) // 2 for c in range(CONTEXTS)])


def decode_tile(
    stream: bytes | memoryview,
    states: int,
    mode: int,
    weights: NDArray[np.int8],
    table_of: NDArray[np.uint8],
    frequencies: NDArray[np.uint16],
    tile: Pixels,
) -> bool:
    """Fills `tile`, and says whether the stream was valid. `table_of[plane, context]` picks frequencies."""
    model = Model(tile, mode, weights)
    tables = [rans.starts(row) for row in frequencies]
    try:
        decoder = rans.Decoder(stream, states)
        for plane in model.walk():
            chosen = table_of[plane, model.context].tolist()
            tokens = [decoder.symbol(tables[table], PRECISION, i % states) for i, table in enumerate(chosen)]
            folded = TOKEN_BASE[tokens]
            for i in np.flatnonzero(TOKEN_BITS[tokens]).tolist():
                folded[i] += decoder.bits(int(TOKEN_BITS[tokens[i]]), i % states)
            residual = folded >> 1 ^ -(folded & 1)
            model.record(plane, model.prediction + model.sign * residual & model.peak, folded)
        decoder.finish()
    except rans.StreamError:
        return False
    tile[..., CHANNELS[model.planes]] = model.samples[:, :-1].T.reshape(tile.shape)
    return True


def analyse_tile(
    tile: Pixels, mode: int, weights: NDArray[np.int8]
) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """A tile's symbols, and the counts of their tokens as [plane, context, token]."""
    model = Model(tile, mode, weights)
    samples = tile.reshape(-1, model.planes).T[CHANNELS[model.planes]].astype(np.int64)
    symbols, counts = [], np.zeros((model.planes, CONTEXTS, TOKENS), np.uint32)
    half = model.peak // 2 + 1
    for plane in model.walk():
        sample = samples[plane, model.wave]
        residual = (model.sign * (sample - model.prediction) + half & model.peak) - half
        folded = 2 * abs(residual) - (residual < 0)
        model.record(plane, sample, folded)
        symbols.append(model.context << 16 | folded)
        np.add.at(counts[plane], (model.context, _tokens(folded)), 1)
    return np.concatenate(symbols).astype(np.uint32), counts


def write_tile(
    symbols: NDArray[np.uint32],
    rows: int,
    columns: int,
    states: int,
    table_of: NDArray[np.uint8],
    frequencies: NDArray[np.uint16],
) -> bytes:
    """The stream that holds `symbols`. Each of their tokens must have a frequency."""
    starts = frequencies.cumsum(1) - frequencies
    steps: list[Any] = []
    lanes: list[int] = []
    for wave in range(columns + 2 * rows - 2):
        first, last = _wave_rows(wave, rows, columns)
        for tables in table_of:
            run, symbols = symbols[: last + 1 - first], symbols[last + 1 - first :]
            table, folded = tables[run >> 16], run & 0xFFFF
            token = _tokens(folded)
            start, frequency = starts[table, token].tolist(), frequencies[table, token].tolist()
            steps += zip(start, frequency, [PRECISION] * len(run), strict=True)
            long = np.flatnonzero(TOKEN_BITS[token]).tolist()
            steps += [(int(folded[i] - TOKEN_BASE[token[i]]), 1, int(TOKEN_BITS[token[i]])) for i in long]
            lanes += [i % states for i in [*range(len(run)), *long]]
    return rans.encode(steps, lanes, states)


class Model:
    """What the encoder and the decoder both know about the samples of a wave before they are coded."""

    wave: Integers  # where the wave's pixels are, counted along the tile's rows
    prediction: Integers
    sign: Integers | int
    context: Integers

    def __init__(self, tile: Pixels, mode: int, weights: NDArray[np.int8]) -> None:
        self.rows, self.columns, self.planes = tile.shape
        self.peak = int(np.iinfo(tile.dtype).max)
        self.mode, self.weights = mode, weights.astype(np.int64)
        # The last place in each plane stays 0, and stands for the neighbours that do not exist.
        self.samples = np.zeros((self.planes, self.rows * self.columns + 1), np.int64)
        self.folded = np.zeros_like(self.samples)

    def walk(self) -> Iterator[int]:
        """Clause 6.5: yields each plane of each wave. The caller must `record` it before it goes on."""
        for wave in range(self.columns + 2 * self.rows - 2):
            first, last = _wave_rows(wave, self.rows, self.columns)
            if first > last:
                continue
            y = np.arange(first, last + 1)
            self.wave = y * self.columns + wave - 2 * y
            neighbours = self._neighbours(wave, y)
            for plane in range(self.planes):
                self._choose_context(plane, neighbours)
                predict = self._predict_linear if self.mode == LINEAR else self._predict_median
                predict(plane, self.samples[: plane + 1, neighbours], self.samples[:plane, self.wave])
                yield plane

    def record(self, plane: int, samples: Integers, folded: Integers) -> None:
        self.samples[plane, self.wave] = samples
        self.folded[plane, self.wave] = folded

    def _neighbours(self, wave: int, y: Integers) -> Integers:
        """Clause 6.5: one outside the tile gives way to the nearest pixel of its own wave."""
        places = np.full((len(NEIGHBOURS), len(y)), -1)
        for index, (up, left) in enumerate(NEIGHBOURS):
            earlier = wave - 2 * up - left
            first, last = _wave_rows(earlier, self.rows, self.columns)
            if first <= last:
                places[index] = np.minimum(np.maximum(y - up, first), last) * (self.columns - 2) + earlier
        return places

    def _choose_context(self, plane: int, neighbours: Integers) -> None:
        """Clause 6.6."""
        activity = ACTIVITY_WEIGHTS @ self.folded[plane, neighbours]
        if plane:
            activity += 2 * self.folded[plane - 1, self.wave]
        self.context = CONTEXT_FLOORS.searchsorted(activity + 1, "right") - 1

    def _predict_linear(self, plane: int, around: Integers, here: Integers) -> None:
        """Clause 6.7. `around` is [plane, neighbour, pixel], and `here` the pixels' earlier planes."""
        north = around[:, 0]
        total = 32 + np.tensordot(self.weights[plane, : plane + 1, :5], around[:, 1:] - north[:, None])
        total += self.weights[plane, :plane, 5] @ (here - north[:plane])
        self.prediction = np.minimum(np.maximum(north[plane] + (total >> 6), 0), self.peak)
        self.sign = 1 - 2 * (total >> 5 & 1)

    def _predict_median(self, plane: int, around: Integers, here: Integers) -> None:
        """Clause 6.7."""
        north, west, north_west = around[plane, :3] - (around[plane - 1, :3] if plane else 0)
        low, high = np.minimum(north, west), np.maximum(north, west)
        median = np.minimum(np.maximum(north + west - north_west, low), high)
        self.prediction = median + (here[-1] if plane else 0)
        self.sign = 1


def _wave_rows(wave: int, rows: int, columns: int) -> tuple[int, int]:
    """The first and last row that have a pixel with x + 2 * y = wave."""
    return max(0, (wave - columns + 2) // 2), min(rows - 1, wave // 2)


def _tokens(folded: NDArray[Any]) -> Integers:
    return TOKEN_BASE.searchsorted(folded, "right") - 1
