"""Chapter 3: rANS streams, one symbol at a time. csrc/rans.h is the same in C."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

LOW = 1 << 16  # the least that a state can be, and what it is at the end of a stream


class StreamError(Exception):
    """A stream breaks clause 3.1. Kernels catch this and return a status, as their C twins do."""


def starts(frequencies: Sequence[int]) -> list[int]:
    """A table as `Decoder.symbol` takes it: each symbol's start, and then the total."""
    return [0, *accumulate(map(int, frequencies))]


class Decoder:
    """Reads one stream. `lane` says which of its states a read uses."""

    def __init__(self, stream: bytes | memoryview, states: int = 1) -> None:
        if len(stream) % 2 or len(stream) < 4 * states:
            raise StreamError
        self._states: list[int] = np.frombuffer(stream, "<u4", states).tolist()
        self._words = iter(np.frombuffer(stream, "<u2")[2 * states :].tolist())
        if min(self._states) < LOW:
            raise StreamError

    def symbol(self, start: Sequence[int], precision: int, lane: int = 0) -> int:
        """Clause 3.2. `start` comes from `starts`."""
        x = self._states[lane]
        slot = x & (1 << precision) - 1
        s = bisect_right(start, slot) - 1
        self._refill(lane, (start[s + 1] - start[s]) * (x >> precision) + slot - start[s])
        return s

    def bits(self, count: int, lane: int = 0) -> int:
        """Clause 3.3."""
        x = self._states[lane]
        self._refill(lane, x >> count)
        return x & (1 << count) - 1

    def finish(self) -> None:
        if set(self._states) != {LOW} or next(self._words, None) is not None:
            raise StreamError

    def _refill(self, lane: int, x: int) -> None:
        if x < LOW:
            if (word := next(self._words, None)) is None:
                raise StreamError
            x = x << 16 | word
        self._states[lane] = x


def encode(steps: Sequence[Sequence[int]], lanes: Sequence[int] | None = None, states: int = 1) -> bytes:
    """The stream from which a decoder reads `steps`, each with the state that `lanes` gives, or the first.

    A step is (start, frequency, precision). `count` raw bits are the step (value, 1, count).
    """
    state, words = [LOW] * states, []
    for (start, frequency, precision), lane in zip(
        steps[::-1], (lanes or [0] * len(steps))[::-1], strict=True
    ):
        x = state[lane]
        if x >> 32 - precision >= frequency:
            words.append(x & 0xFFFF)
            x >>= 16
        state[lane] = (x // frequency << precision) + x % frequency + start
    return np.array(state, "<u4").tobytes() + np.array(words[::-1], "<u2").tobytes()
