"""The loops of the classic profile in C. See reference/classic/."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels
from bkmref.kernels.native.bridge import call, expect_shape
from bkmref.kernels.reference.classic import mixing
from bkmref.kernels.reference.classic.mixing import Plane

_TABLES = np.array([*mixing.SQUASH, *mixing.STRETCH, *mixing.RATES], np.int16)


def cut_blocks(picture: Pixels, means: Pixels, residuals: NDArray[Any]) -> None:
    rows, columns, height, width, channels = residuals.shape
    expect_shape(means, rows, columns, channels)
    expect_shape(means, -(-picture.shape[0] // height), -(-picture.shape[1] // width), picture.shape[2])
    call(f"cut_blocks_{8 * picture.itemsize}", picture, *picture.shape, height, width, means, residuals)


def join_blocks(means: Pixels, centres: NDArray[np.int32], labels: NDArray[np.int32]) -> Pixels:
    (rows, columns), (_, height, width, channels) = labels.shape, centres.shape
    expect_shape(means, rows, columns, channels)
    picture = np.empty((rows * height, columns * width, channels), means.dtype)
    call(f"join_blocks_{8 * means.itemsize}", np.ascontiguousarray(means), *means.shape, centres,
         height, width, labels, picture)  # fmt: skip
    return picture


class Mixer:
    def __init__(self, table_bits: int, stream: NDArray[np.uint8] | None) -> None:
        self._stream = stream
        self._counters = np.zeros(1 << table_bits, np.int32)
        self._weights = np.full((mixing.KINDS, mixing.MAX_BITS, mixing.INPUTS), mixing.FIRST_WEIGHT, np.int32)
        code = 0 if stream is None else int.from_bytes(stream[1:5].tobytes())
        self._coder = np.array([2**32 - 1, code, 5], np.uint64)  # range, code or low, position
        self._table_bits = table_bits

    @property
    def code(self) -> int:
        return int(self._coder[1])

    def encode(self, plane: Plane, start: int, stop: int) -> NDArray[np.uint16]:
        digits = np.empty(2 * mixing.MAX_BITS * (stop - start), np.uint16)  # at most two for a decision
        return digits[: self._run("mix_encode", plane, start, stop, digits)].copy()

    def finish(self) -> NDArray[np.uint16]:
        return mixing.last_digits(self.code)

    def decode(self, plane: Plane, start: int, stop: int) -> int:
        assert self._stream is not None
        return self._run("mix_decode", plane, start, stop, self._stream, len(self._stream))

    def _run(self, kernel: str, plane: Plane, start: int, stop: int, *stream: Any) -> int:
        if plane.guide is not None:
            expect_shape(plane.guide, *plane.values.shape)
        if not (0 <= start <= stop <= plane.values.size and 2 <= plane.limit <= 1 << mixing.MAX_BITS):
            raise ValueError(f"values {start} to {stop} under {plane.limit} cannot be coded")
        return call(kernel, _TABLES, self._counters, self._table_bits, self._weights, self._coder,
                    plane.values, plane.guide, plane.values.shape[1], plane.period, plane.limit, plane.kind,
                    start, stop, *stream)  # fmt: skip
