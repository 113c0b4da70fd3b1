"""The loops of k-means in C. See reference/kmeans.py. Labels must be in range: C does not check them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bkmref.kernels.native.bridge import call, expect_shape
from bkmref.kernels.reference import kmeans as reference
from bkmref.kernels.reference.kmeans import Integers, Labels, Points, Reals

OVERREAD = 32  # coordinates after a point, which vector loads may touch


def squared_lengths(values: NDArray[Any]) -> Integers:
    squares = np.empty(len(values), np.int64)
    _call("kmeans_squares", values, *values.shape, squares)
    return squares


def move(
    points: Points, start: int, stop: int, before: Labels | None, after: Labels, sums: Reals, counts: Integers
) -> int:
    dimensions = points.values.shape[1]
    expect_shape(sums, len(counts), dimensions)
    _check_span(points, start, stop, after, after if before is None else before)
    return _call("kmeans_move", points.values, dimensions, start, stop, before, after, sums, counts)


class Seeding(reference.Seeding):
    def __init__(self, points: Points) -> None:
        super().__init__(points)
        self._lengths, self._tail = np.sqrt(points.squares, dtype=np.float32), _tail(points)

    def approach(self, start: int, stop: int, seed: int) -> None:
        values = self.points.values
        _check_span(self.points, start, stop)
        _call("kmeans_approach", values, *self._tail, values.shape[1], start, stop, self.points.squares,
              self._lengths, _padded(values[seed]), seed, self.distances, self.totals)  # fmt: skip


class Search:
    def __init__(self, points: Points, centres: NDArray[Any], sums: Reals, counts: Integers) -> None:
        shape = len(counts), points.values.shape[1]
        expect_shape(centres, *shape)
        expect_shape(sums, *shape)
        self._points, self._width = points, 8 * points.values.itemsize
        self._borrowed = sums, counts, (tail := _tail(points))  # C keeps pointers to these, and to the points
        self._state = np.zeros(call(f"kmeans_state_size_{self._width}", *shape), np.uint8)
        _call("kmeans_start", points.values, *tail, len(points.values), points.squares, points.fraction_bits,
              centres, *shape, sums, counts, self._state)  # fmt: skip

    def assign(self, start: int, stop: int, hints: Labels, labels: Labels) -> None:
        self._run("kmeans_assign", start, stop, hints, labels)

    def optimal_transfer(self, start: int, stop: int, labels: Labels, runners_up: Labels) -> int:
        return self._run("kmeans_optimal_transfer", start, stop, labels, runners_up)

    def quick_transfer(self, start: int, stop: int, labels: Labels, runners_up: Labels) -> int:
        return self._run("kmeans_quick_transfer", start, stop, labels, runners_up)

    def _run(self, kernel: str, start: int, stop: int, *labels: Labels) -> int:
        _check_span(self._points, start, stop, *labels)
        return call(f"{kernel}_{self._width}", self._state, start, stop, *labels)


def _padded(values: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([values.ravel(), np.zeros(OVERREAD, values.dtype)])


def _tail(points: Points) -> tuple[NDArray[Any], int]:
    """A padded copy of the points from which a load could run off the array, and the first one's index."""
    first = max(0, len(points.values) - 1 - OVERREAD // points.values.shape[1])
    return _padded(points.values[first:]), first


def _call(kernel: str, values: NDArray[Any], *arguments: Any) -> Any:
    return call(f"{kernel}_{8 * values.itemsize}", values, *arguments)


def _check_span(points: Points, start: int, stop: int, *labels: Labels) -> None:
    if not 0 <= start <= stop <= len(points.values):
        raise ValueError(f"points {start} to {stop} do not exist")
    for array in labels:
        expect_shape(array, len(points.values))
