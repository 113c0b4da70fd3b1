"""Clause 5.7: the context-mixing coder. Each decision depends on the last, so this is plain Python."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from operator import mul

import numpy as np
from numpy.typing import NDArray

INPUTS = 8
KINDS = 6
MAX_BITS = 17
MAX_COUNT = 63
MAX_WEIGHT = 2**17 - 1
FIRST_WEIGHT = 10240
# 4096 / (1 + e^(-x / 256)) at x = -2048, -1920 ... 0. The upper half mirrors it.
_HALF = [1, 2, 4, 6, 10, 17, 27, 45, 74, 120, 194, 311, 488, 747, 1102, 1546, 2048]
KNOTS = [*_HALF, *(4096 - knot for knot in _HALF[-2::-1])]
SQUASH = [KNOTS[x >> 7] + ((KNOTS[(x >> 7) + 1] - KNOTS[x >> 7]) * (x & 127) + 64 >> 7) for x in range(4096)]
STRETCH = [min(bisect_left(SQUASH, p), 4095) - 2048 for p in range(4096)]
RATES = [2**16 // (2 * count + 3) for count in range(MAX_COUNT + 1)]


@dataclass(frozen=True)
class Plane:
    """Clause 5.7.1. `guide` has the shape of `values`. Rows `period` apart have none above them."""

    values: NDArray[np.int32]
    guide: NDArray[np.int32] | None
    limit: int
    period: int
    kind: int


class Mixer:
    """Decodes `stream`, or encodes if that is None. Calls go through the planes and their values in order."""

    def __init__(self, table_bits: int, stream: NDArray[np.uint8] | None) -> None:
        self._table_bits = table_bits
        self._counters = [0] * (1 << table_bits)  # each is lean * 64 + count
        self._weights = [[FIRST_WEIGHT] * INPUTS for _ in range(KINDS * MAX_BITS)]
        self._stream = None if stream is None else stream.tobytes()
        self._range, self._position = 2**32 - 1, 5
        self.code = (
            int.from_bytes(self._stream[1:5]) if self._stream else 0
        )  # for an encoder, the range's low end
        self._digits: list[int] = []

    def encode(self, plane: Plane, start: int, stop: int) -> NDArray[np.uint16]:
        """Digits in base 256, for the values from `start` to `stop`. One above 255 holds a carry."""
        self._digits = []
        self._code_values(plane, start, stop)
        return np.array(self._digits, np.uint16)

    def finish(self) -> NDArray[np.uint16]:
        return last_digits(self.code)

    def decode(self, plane: Plane, start: int, stop: int) -> int:
        """Gives the number of bytes used. It stops at the first value that needs more than the stream has."""
        before = self._position
        self._code_values(plane, start, stop)
        return self._position - before

    def _code_values(self, plane: Plane, start: int, stop: int) -> None:
        """Clause 5.7.2."""
        values = plane.values.reshape(-1).data
        guide = None if plane.guide is None else plane.guide.reshape(-1).data
        for index in range(start, stop):
            if self._stream and self._position > len(self._stream):
                return
            west, north, north_west, north_east = near = _neighbours(plane, values, index)
            guiding, (g_west, g_north, g_north_west, _) = (
                (guide[index], _neighbours(plane, guide, index)) if guide else (0, (0, 0, 0, 0))
            )
            activity = (
                abs(west - north_west) + abs(north - north_west) + abs(north - north_east)
            ).bit_length()
            disagreement = abs(west - g_west - north + g_north).bit_length()
            contexts = (0, west, north, guiding, 0, activity, activity, disagreement)
            guesses = (
                west + north + (north_east - north_west >> 1),
                2 * (guiding + west - g_west + north - g_north - north_west + g_north_west),
                2 * guiding + west - g_west + north - g_north,
            )
            bases = [_hash(plane.kind, i, c) >> 32 - self._table_bits for i, c in enumerate(contexts)]
            value = self._code_value(plane, values[index], near, bases, guesses)
            if self._stream:
                values[index] = value

    def _code_value(
        self, plane: Plane, known: int, near: tuple[int, ...], bases: list[int], guesses: tuple[int, ...]
    ) -> int:
        """Clause 5.7.3. Only an encoder looks at `known`."""
        value, bits, mask = 0, (plane.limit - 1).bit_length(), len(self._counters) - 1
        for place in reversed(range(bits)):
            middle = value + (1 << place)
            if middle >= plane.limit:
                continue
            node, sides, end = (1 << bits) + value >> place + 1, place, middle + (1 << place)
            for neighbour in reversed(near):
                sides = 4 * sides + (neighbour >= value) + (neighbour >= middle) + (neighbour >= end)
            offsets = [node] * 4 + [sides] + [128 * place + 64 + _scale(g + 1 - 2 * middle) for g in guesses]
            slots = [base + offset & mask for base, offset in zip(bases, offsets, strict=True)]
            value += (
                self._decide(slots, self._weights[plane.kind * MAX_BITS + place], known >= middle) << place
            )
        return value

    def _decide(self, slots: list[int], weights: list[int], bit: int) -> int:
        """Clause 5.7.4."""
        table = self._counters
        counters = [table[slot] for slot in slots]
        inputs = [STRETCH[(counter >> 10) + 2048] for counter in counters]
        probability = SQUASH[min(max(sum(map(mul, weights, inputs)) >> 16, -2048), 2047) + 2048]
        bit = self._code_bit(probability, bit)
        error, target = (bit << 12) - probability, 32767 if bit else -32768
        for i, counter in enumerate(counters):
            weight, count = weights[i] + (inputs[i] * error + 1024 >> 11), counter & 63
            weights[i] = (
                weight if -MAX_WEIGHT <= weight <= MAX_WEIGHT else min(max(weight, -MAX_WEIGHT), MAX_WEIGHT)
            )
            table[slots[i]] = (
                counter + ((target - (counter >> 6)) * RATES[count] >> 15) * 64 + (count < MAX_COUNT)
            )
        return bit

    def _code_bit(self, probability: int, bit: int) -> int:
        """Clause 5.5. `probability` is that of a 1, in 4096ths."""
        bound = (self._range >> 12) * (4096 - probability)
        if self._stream:
            bit = self.code >= bound
        if bit:
            self.code += -bound if self._stream else bound
        self._range = self._range - bound if bit else bound
        while self._range < 2**24:
            if self._stream:
                self.code = self.code << 8 | int.from_bytes(self._stream[self._position : self._position + 1])
            else:
                self._digits.append(self.code >> 24)
                self.code = (self.code & 0xFFFFFF) << 8
            self._range, self._position = self._range << 8, self._position + 1
        return bit


def last_digits(low: int) -> NDArray[np.uint16]:
    return np.array([low >> 24, low >> 16 & 255, low >> 8 & 255, low & 255], np.uint16)


def _neighbours(plane: Plane, values: memoryview, index: int) -> tuple[int, int, int, int]:
    """West, north, north-west and north-east."""
    columns = plane.values.shape[1]
    y, x = divmod(index, columns)
    if y % plane.period == 0:
        return (values[index - 1] if x else plane.limit // 2,) * 4
    above = index - columns
    west = values[index - 1 if x else above]
    return west, values[above], values[above - (x > 0)], values[above + (x + 1 < columns)]


@lru_cache(2**14)
def _hash(kind: int, input: int, context: int) -> int:
    value = (context * 64 + kind * INPUTS + input + 1) * 0x9E3779B1 % 2**32
    return (value ^ value >> 15) * 0x85EBCA6B % 2**32


@lru_cache(2**14)
def _scale(value: int) -> int:
    """Two steps an octave."""
    size = abs(value) + 1
    step = 2 * size.bit_length() - 4 + (4 * size >> size.bit_length())
    return -step if value < 0 else step
