"""The loops of k-means, without the bounds by which C skips work that cannot change a result.

With f fraction bits, a centre c is held as the integers C = c * 2^f. Its *distance* from a point x is
|x * 2^f - C|^2 >> (f + 1), which is under 2^30 for int16 points and under 2^52 for int32 ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bkmref.parallel import spans

Labels = NDArray[np.int32]
Integers = NDArray[np.int64]
Reals = NDArray[np.float64]

RUN = 1024  # points whose distances k-means++ adds up as one
MARGIN = 1 + 2.0**-32  # by which a move must win, so that rounding cannot make points go round in circles


@dataclass(frozen=True)
class Points:
    values: NDArray[Any]  # (count, dimensions) of int16 or int32
    squares: Integers  # squared lengths
    fraction_bits: int


def squared_lengths(values: NDArray[Any]) -> Integers:
    return np.einsum("ij,ij->i", values, values, dtype=np.int64)


def fixed_point_means(sums: Reals, counts: Integers, fraction_bits: int) -> Reals:
    return np.rint(sums * (2.0**fraction_bits / counts)[:, None])


def move(
    points: Points, start: int, stop: int, before: Labels | None, after: Labels, sums: Reals, counts: Integers
) -> int:
    """Brings sums and counts up to date with changed labels, and gives the number of those."""
    moved = np.arange(start, stop)
    if before is not None:
        moved = moved[before[start:stop] != after[start:stop]]
    for labels, sign in ((before, -1), (after, 1)):
        if labels is not None:
            np.add.at(sums, labels[moved], points.values[moved] * float(sign))
            np.add.at(counts, labels[moved], sign)
    return len(moved)


class Seeding:
    """Each point's squared distance from the nearest seed so far, and the total of each RUN of them."""

    def __init__(self, points: Points) -> None:
        self.points = points
        self.distances = np.full(len(points.values), 2**62)
        self.totals = np.zeros(-(-len(points.values) // RUN), np.int64)

    def approach(self, start: int, stop: int, seed: int) -> None:
        """Makes point number `seed` a seed. `start` is a multiple of RUN."""
        values, squares, distances = self.points.values, self.points.squares, self.distances[start:stop]
        products = np.einsum("ij,j->i", values[start:stop], values[seed], dtype=np.int64)
        np.minimum(distances, squares[start:stop] + squares[seed] - 2 * products, out=distances)
        self.totals[start // RUN : -(-stop // RUN)] = np.add.reduceat(distances, range(0, stop - start, RUN))


class Search:
    """Finds the best centres for points. The lowest label wins a tie.

    The two transfers are Hartigan and Wong's. They need two clusters or more, none empty, and keep `sums`
    and `counts` up to date. Passes go over all points in order, and the first is an optimal-transfer one.
    """

    def __init__(self, points: Points, centres: NDArray[Any], sums: Reals, counts: Integers) -> None:
        self._points, self._sums, self._counts = points, sums, counts
        self._centres = centres.astype(np.float64)
        self._biases = (squared_lengths(centres) >> points.fraction_bits + 1).astype(np.float64)
        self._real = np.float32 if points.values.itemsize == 2 else np.float64
        self._batch = max(1, 2**20 // max(centres.shape))

    def assign(self, start: int, stop: int, hints: Labels, labels: Labels) -> None:
        """Sets labels to the nearest centres. Good `hints` make C faster, and change no result."""
        for first, last in spans(stop - start, self._batch):
            batch = slice(start + first, start + last)
            labels[batch] = self._distances(batch).argmin(1)

    def optimal_transfer(self, start: int, stop: int, labels: Labels, runners_up: Labels) -> int:
        """Offers each point to the cluster that it would cost least to join, which becomes its runner-up."""

        def cheapest(batch: slice) -> Labels:
            costs = self._distances(batch).astype(self._real) * self._weights(self._counts, 1)
            costs[np.arange(len(costs)), labels[batch]] = np.inf
            return costs.argmin(1)

        return self._transfer(start, stop, labels, runners_up, cheapest)

    def quick_transfer(self, start: int, stop: int, labels: Labels, runners_up: Labels) -> int:
        """Offers each point to its runner-up."""
        return self._transfer(start, stop, labels, runners_up, lambda batch: runners_up[batch])

    def _transfer(
        self, start: int, stop: int, labels: Labels, runners_up: Labels, choose: Callable[[slice], Labels]
    ) -> int:
        """Goes through the points one by one, in effect: a batch is good only up to its first move."""
        moves, size = 0, 16
        while start < stop:
            batch = slice(start, min(start + min(size, self._batch), stop))
            homes, others = labels[batch], choose(batch)
            tempted = self._costs(batch, others, 1) < self._costs(batch, homes, -1)
            taken = int(tempted.argmax()) + 1 if tempted.any() else len(tempted)
            runners_up[start : start + taken] = others[:taken]
            start, size = start + taken, 2 * taken + 16
            if tempted[taken - 1] and self._move(start - 1, [homes[taken - 1], others[taken - 1]]):
                labels[start - 1], runners_up[start - 1] = runners_up[start - 1], labels[start - 1]
                moves += 1
        return moves

    def _move(self, index: int, pair: list[int]) -> bool:
        """Moves a point from one cluster to the other, if that pays by the unrounded means too."""
        point, steps = self._points.values[index], np.array([-1, 1])
        sums, counts = self._sums[pair], self._counts[pair]
        offsets = counts[:, None] * point - sums
        saving, cost = (offsets * offsets).cumsum(1)[:, -1] / (counts * (counts + steps))
        if cost * MARGIN >= saving:
            return False
        self._sums[pair], self._counts[pair] = sums, counts = sums + steps[:, None] * point, counts + steps
        self._centres[pair] = centres = fixed_point_means(sums, counts, self._points.fraction_bits)
        self._biases[pair] = squared_lengths(centres.astype(np.int64)) >> self._points.fraction_bits + 1
        return True

    def _distances(self, batch: slice) -> Reals:
        """From each point to every centre. The sums are integers under 2^53, so any order is exact."""
        products = self._points.values[batch] @ self._centres.T
        return self._biases - products + self._own(batch)[:, None]

    def _costs(self, batch: slice, clusters: Labels, step: int) -> NDArray[Any]:
        """How much the objective changes as each point joins (`step` 1) or leaves (-1) one cluster."""
        products = np.vecdot(self._points.values[batch], self._centres[clusters])
        distances = self._biases[clusters] - products + self._own(batch)
        return distances.astype(self._real) * self._weights(self._counts[clusters], step)

    def _own(self, batch: slice) -> Integers:
        return self._points.squares[batch] << self._points.fraction_bits - 1

    def _weights(self, counts: Integers, step: int) -> NDArray[Any]:
        """n / (n + step). A point that is alone saves nothing by leaving, so no cluster empties."""
        after = counts + step
        return (counts * (after > 0) / np.maximum(after, 1)).astype(self._real)
