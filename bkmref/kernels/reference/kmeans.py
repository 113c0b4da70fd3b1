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

    The two transfers are Hartigan and Wong's, and go by the unrounded means. They need two clusters or more,
    none empty, whose `centres` are their rounded means, and keep `sums` and `counts` up to date. Passes go
    over all points in order, and the first is an optimal-transfer one.
    """

    def __init__(self, points: Points, centres: NDArray[Any], sums: Reals, counts: Integers) -> None:
        self._points, self._centres, self._sums, self._counts = points, centres, sums, counts
        self._batch = max(1, 2**20 // max(centres.shape))

    def assign(self, start: int, stop: int, hints: Labels, labels: Labels) -> None:
        """Sets labels to the nearest centres. Good `hints` make C faster, and change no result."""
        biases = squared_lengths(self._centres) >> self._points.fraction_bits + 1
        for first, last in spans(stop - start, self._batch):
            batch = slice(start + first, start + last)
            # These are the distances less a constant. As integers under 2^53, they are exact in any order.
            labels[batch] = (biases - self._points.values[batch] @ self._centres.T.astype(np.float64)).argmin(
                1
            )

    def optimal_transfer(self, start: int, stop: int, labels: Labels, runners_up: Labels) -> int:
        """Offers each point to the cluster that it would cost least to join, which becomes its runner-up."""

        def cheapest(batch: slice) -> Labels:
            """A matrix product, whose last bits may vary, makes a short list. Exact costs decide."""
            values, squares = self._points.values[batch], self._points.squares[batch, None]
            means = self._sums / self._counts[:, None]
            lengths = np.vecdot(means, means)
            costs = (squares + lengths - 2 * (values @ means.T)) * (self._counts / (self._counts + 1))
            costs[np.arange(len(costs)), labels[batch]] = np.inf
            rows, close = np.nonzero(costs <= costs.min(1, keepdims=True) + 1e-9 * (squares + lengths.max()))
            costs[:] = np.inf
            costs[rows, close] = self._costs(values[rows], close, 1)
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
            values, homes, others = self._points.values[batch], labels[batch], choose(batch)
            pays = self._costs(values, others, 1) * MARGIN < self._costs(values, homes, -1)
            last = int(pays.argmax()) if pays.any() else len(pays) - 1
            runners_up[start : start + last + 1] = others[: last + 1]
            if pays[last]:
                home, other = homes[last], others[last]
                for cluster, step in ((home, -1), (other, 1)):
                    self._sums[cluster] += step * values[last]
                    self._counts[cluster] += step
                labels[start + last], runners_up[start + last] = other, home
                moves += 1
            start, size = start + last + 1, 2 * last + 16
        return moves

    def _costs(self, values: NDArray[Any], clusters: NDArray[Any], step: int) -> Reals:
        """How much the objective changes as each point joins (`step` 1) or leaves (-1) its cluster.

        The squares are added in order. A point that is alone saves nothing, so no cluster empties.
        """
        counts = self._counts[clusters].astype(np.float64)
        offsets = counts[:, None] * values - self._sums[clusters]
        return (offsets * offsets).cumsum(1)[:, -1] / np.maximum(counts * (counts + step), 1)
