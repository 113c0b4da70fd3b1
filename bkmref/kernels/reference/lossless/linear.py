"""Clause 6.6: linear tiles, for photographs. Their pixels are coded in diagonal waves."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels
from bkmref.kernels.reference import rans
from bkmref.kernels.reference.lossless.numbers import count_tokens, fold, symbol_steps, unfold
from bkmref.lossless.constants import CHANNELS, CONTEXTS, NEIGHBOURS, PRECISION, TOKEN_BASE, TOKEN_BITS

Integers = NDArray[np.int64]
ACTIVITY_WEIGHTS = np.array([2, 2, 1, 1, 1, 1])  # in the order of NEIGHBOURS
# Rounded up, so that an activity of 0 has context 0. None has context 1.
CONTEXT_FLOORS = np.array([(2 + context % 2 << context // 2) + 1 >> 1 for context in range(CONTEXTS)])


def decode_linear(
    stream: bytes | memoryview,
    table_of: NDArray[np.uint8],
    frequencies: NDArray[np.uint16],
    states: int,
    weights: NDArray[np.int8],
    tile: Pixels,
) -> bool:
    """Fills `tile`, and says whether the stream was valid."""
    model = Model(tile, weights)
    tables = [rans.starts(row) for row in frequencies]
    try:
        decoder = rans.Decoder(stream, states)
        for plane, wave, context, prediction, sign in model.runs():
            chosen = table_of[plane, context].tolist()
            tokens = [decoder.symbol(tables[table], PRECISION, i % states) for i, table in enumerate(chosen)]
            numbers, bits = TOKEN_BASE[tokens], TOKEN_BITS[tokens]
            for i in np.flatnonzero(bits).tolist():
                numbers[i] += decoder.bits(int(bits[i]), i % states)
            model.numbers[plane, wave] = numbers
            model.samples[plane, wave] = prediction + sign * unfold(numbers) & model.peak
        decoder.finish()
    except rans.StreamError:
        return False
    tile[..., CHANNELS[model.planes]] = model.samples[:, :-1].T.reshape(tile.shape)
    return True


def analyse_linear(tile: Pixels, weights: NDArray[np.int8]) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    model = Model(tile, weights)
    model.samples[:, :-1] = tile.reshape(-1, model.planes).T[CHANNELS[model.planes]]
    runs = []
    for plane, wave, context, prediction, sign in model.runs():
        numbers = fold(sign * (model.samples[plane, wave] - prediction), 8 * tile.itemsize)
        model.numbers[plane, wave] = numbers
        runs.append(CONTEXTS * plane + context << 16 | numbers)
    symbols = np.concatenate(runs).astype(np.uint32)
    return symbols, count_tokens(symbols, model.planes)


def write_linear(
    symbols: NDArray[np.uint32],
    table_of: NDArray[np.uint8],
    frequencies: NDArray[np.uint16],
    states: int,
    rows: int,
    columns: int,
) -> bytes:
    remaining = symbol_steps(symbols, table_of, frequencies)
    steps: list[tuple[int, int, int]] = []
    lanes: list[int] = []
    for wave in range(columns + 2 * rows - 2):
        count = len(_wave_rows(wave, rows, columns))
        for _ in table_of:
            run, remaining = remaining[:count], remaining[count:]
            with_bits = np.flatnonzero(run[:, 1, 2]).tolist()
            steps += map(tuple, run[:, 0].tolist() + run[with_bits, 1].tolist())
            lanes += [i % states for i in [*range(count), *with_bits]]
    return rans.encode(steps, lanes, states)


class Model:
    """What the encoder and the decoder both know about a run of samples before it is coded."""

    def __init__(self, tile: Pixels, weights: NDArray[np.int8]) -> None:
        self.rows, self.columns, self.planes = tile.shape
        self.peak = int(np.iinfo(tile.dtype).max)
        self.weights = weights.astype(np.int64)
        # [plane, place], with places along the tile's rows. The last stays 0, for missing neighbours.
        self.samples = np.zeros((self.planes, self.rows * self.columns + 1), np.int64)
        self.numbers = np.zeros_like(self.samples)

    def runs(self) -> Iterator[tuple[int, Integers, Integers, Integers, Integers]]:
        """Each run's plane, places, contexts, predictions and signs. The caller fills in the run."""
        for wave in range(self.columns + 2 * self.rows - 2):
            if rows := _wave_rows(wave, self.rows, self.columns):
                y = np.array(rows)
                places, neighbours = self._places(wave, y), self._neighbours(wave, y)
                for plane in range(self.planes):
                    context = self._context(plane, places, neighbours)
                    yield plane, places, context, *self._predict(plane, places, neighbours)

    def _places(self, wave: int, y: Integers) -> Integers:
        return y * (self.columns - 2) + wave

    def _neighbours(self, wave: int, y: Integers) -> Integers:
        """[neighbour, pixel]. One that is outside the tile gives way to the nearest pixel of its wave."""
        places = np.full((len(NEIGHBOURS), len(y)), -1)
        for index, (up, left) in enumerate(NEIGHBOURS):
            earlier = wave - 2 * up - left
            if rows := _wave_rows(earlier, self.rows, self.columns):
                places[index] = self._places(earlier, np.minimum(np.maximum(y - up, rows[0]), rows[-1]))
        return places

    def _context(self, plane: int, places: Integers, neighbours: Integers) -> Integers:
        activity = ACTIVITY_WEIGHTS @ self.numbers[plane, neighbours]
        for earlier in range(plane):
            activity += self.numbers[earlier, places]
        return CONTEXT_FLOORS.searchsorted(activity + 1, "right") - 1

    def _predict(self, plane: int, places: Integers, neighbours: Integers) -> tuple[Integers, Integers]:
        around = self.samples[: plane + 1].take(np.concatenate([neighbours, places[None]]), 1)
        terms = (around[:, 1:] - around[:, :1]).reshape(-1, len(places))[:-1]  # all but the sample itself
        total = 32 + self.weights[plane, : len(terms)] @ terms
        prediction = np.minimum(np.maximum(around[plane, 0] + (total >> 6), 0), self.peak)
        return prediction, 1 - 2 * (total >> 5 & 1)


def _wave_rows(wave: int, rows: int, columns: int) -> range:
    """The rows that have a pixel with x + 2 * y = wave."""
    return range(max(0, (wave - columns + 2) // 2), min(rows, wave // 2 + 1))
