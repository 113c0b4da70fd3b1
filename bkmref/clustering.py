"""k-means for integer points: k-means++, Lloyd, and Hartigan and Wong.

Sums and distances are integers, and the few floating-point steps have a fixed order, so no result depends on
the processor, the backend or the number of threads.
"""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bkmref.arguments import check_choice, check_integer, check_number
from bkmref.errors import ArgumentError, LimitError
from bkmref.kernels import kmeans as kernel
from bkmref.kernels.reference.kmeans import RUN, Labels, Points, Reals, fixed_point_means
from bkmref.parallel import map_threads, spans, thread_count
from bkmref.splitmix import random_numbers

ALGORITHMS = ("hartigan-wong", "lloyd")
MAX_CLUSTERS = 2**16
MAX_DIMENSIONS = 2**16
MAX_SPREAD = 2**23  # between coordinates, so that a squared length fits in 62 bits
QUICK_PASSES = 50  # at most, after each optimal-transfer pass
CALL_PRODUCTS = 2**29  # multiplications in one kernel call, so that Ctrl-C is soon answered

Check = Callable[[], None]


@dataclass(frozen=True)
class Clustering:
    """`centres` are the clusters' means, and `objective` is the sum of squared distances to them."""

    centres: Reals
    labels: Labels
    objective: float
    iterations: int
    converged: bool


def kmeans(
    points: ArrayLike,
    clusters: int,
    *,
    algorithm: str = "hartigan-wong",
    start: ArrayLike | None = None,
    iterations: int = 300,
    tolerance: float = 0,
    seed: int = 0,
    threads: int | None = None,
    checkpoint: Check = lambda: None,
) -> Clustering:
    """Clusters the rows of an integer array, from the centres `start` or else from k-means++.

    It has converged when a pass moves at most the share `tolerance` of the points. Clusters that end up
    empty are dropped, so there may be fewer than `clusters`. `checkpoint` is called many times a second,
    and can raise an exception to stop the work.
    """
    values = _check_points(points)
    clusters = check_integer("clusters", clusters, 1, MAX_CLUSTERS)
    algorithm = check_choice("algorithm", algorithm, ALGORITHMS)
    iterations = check_integer("iterations", iterations, 1, 2**31)
    settled = int(check_number("tolerance", tolerance, 0, 1) * len(values))
    seed, threads = check_integer("seed", seed, 0, 2**64 - 1), thread_count(threads)
    given = None if start is None else _check_start(start, (clusters, values.shape[1]))
    prepared, origin = _prepare(values, given)
    first = (
        prepared.values[_plus_plus(prepared, clusters, seed, threads, checkpoint)]
        if given is None
        else given - origin
    )
    # Hartigan-Wong then takes the textbook's path from given centres, on which one tie can change the end.
    keep_order = given is not None and algorithm == "hartigan-wong"
    partition = _Partition(prepared, first, threads, checkpoint, keep_order)
    step = partition.lloyd if algorithm == "lloyd" else lambda: partition.hartigan_wong(settled)
    done, converged = int(algorithm == "lloyd"), False  # the first assignment is one of Lloyd's passes
    while done < iterations and not converged:
        done, converged = done + 1, step() <= settled
    partition.arrange(np.argsort(partition.names), drop_empty=True)
    means = partition.sums / partition.counts[:, None]
    total = prepared.squares.sum(dtype=np.float64) - (means * partition.sums).sum()
    return Clustering(means + origin, partition.labels, max(0.0, float(total)), done, converged)


def nearest(points: NDArray[Any], centres: NDArray[Any], threads: int, checkpoint: Check) -> Labels:
    """Each point's nearest centre, which is exact for integer centres."""
    prepared, origin = _prepare(points, centres)
    partition = _Partition(prepared, centres - origin, threads, checkpoint)
    return partition.names[partition.labels]


class _Partition:
    """Each point's cluster, and each cluster's sum and count.

    Clusters are put in order of their centres' length before each pass. Centres much longer or shorter
    than a point cannot be near it, and in this order the C kernels pass over whole runs of them.
    """

    def __init__(
        self, points: Points, centres: NDArray[Any], threads: int, checkpoint: Check, keep_order: bool = False
    ) -> None:
        """Assigns the points. With `keep_order` that is slower, and ties go to the first centre."""
        self.points, self.threads, self.checkpoint = points, threads, checkpoint
        count, dimensions = points.values.shape
        self.centres = np.rint(centres * 2.0**points.fraction_bits).astype(points.values.dtype)
        self.names = np.arange(len(centres), dtype=np.int32)  # each cluster's place among those at the start
        self.sums, self.counts = np.zeros(centres.shape), np.zeros(len(centres), np.int64)
        self.labels = np.zeros(count, np.int32)
        self.runners_up: Labels | None = None
        products = (len(centres) + 16) * (dimensions + 16)
        self.spans = spans(count, min(2**16, max(8, CALL_PRODUCTS // products)))
        if not keep_order:
            self._sort(drop_empty=False)
        self.labels = self._assign()
        for span in self.spans:
            kernel.move(points, *span, None, self.labels, self.sums, self.counts)

    def lloyd(self) -> int:
        """Moves centres to their means, then points to their nearest centres. Gives the number moved."""
        self._update()
        self._sort(drop_empty=False)
        after = self._assign()
        before, self.labels = self.labels, after
        return sum(kernel.move(self.points, *s, before, after, self.sums, self.counts) for s in self.spans)

    def hartigan_wong(self, settled: int) -> int:
        """One optimal-transfer pass, whose moves are counted, and then the quick-transfer stage."""
        self._update()
        self._sort(drop_empty=True)
        search = self._search()
        if len(self.centres) == 1:
            return 0
        if self.runners_up is None:  # any other cluster will do until the first pass finds the best
            self.runners_up = np.abs(self.labels - 1)
        runners_up = self.runners_up

        def sweep(transfer: Callable[[int, int, Labels, Labels], int]) -> int:
            return sum(self._each_span(transfer, self.labels, runners_up))

        moved = sweep(search.optimal_transfer)
        for _ in range(QUICK_PASSES if moved > settled else 0):
            if sweep(search.quick_transfer) <= settled:
                break
        return moved

    def arrange(self, order: NDArray[np.intp], drop_empty: bool) -> None:
        order = order[self.counts[order] > 0] if drop_empty else order
        if np.array_equal(order, np.arange(len(self.counts))):
            return
        places = np.zeros(len(self.counts), np.int32)
        places[order] = np.arange(len(order))
        self.centres, self.names = self.centres[order], self.names[order]
        self.sums, self.counts = self.sums[order], self.counts[order]
        self.labels = places.take(self.labels)
        if self.runners_up is not None:
            self.runners_up = places.take(self.runners_up)

    def _each_span(self, function: Callable[..., Any], *labels: Labels, threads: int = 1) -> list[Any]:
        def call(span: tuple[int, int]) -> Any:
            self.checkpoint()
            return function(*span, *labels)

        return map_threads(call, self.spans, threads)

    def _update(self) -> None:
        """An empty cluster keeps its centre, and may win points back."""
        means = fixed_point_means(self.sums, np.maximum(self.counts, 1), self.points.fraction_bits)
        np.copyto(self.centres, means, "unsafe", where=self.counts[:, None] > 0)

    def _sort(self, drop_empty: bool) -> None:
        self.arrange(np.argsort(kernel.squared_lengths(self.centres), stable=True), drop_empty)

    def _search(self) -> "kernel.Search":
        return kernel.Search(self.points, self.centres, self.sums, self.counts)

    def _assign(self) -> Labels:
        search, labels = self._search(), np.empty_like(self.labels)
        self._each_span(search.assign, self.labels, labels, threads=self.threads)
        return labels


def _plus_plus(points: Points, clusters: int, seed: int, threads: int, checkpoint: Check) -> list[int]:
    """k-means++: draws points, each in proportion to its squared distance from those drawn before."""
    count, dimensions = points.values.shape
    draws, seeding = iter(random_numbers(seed, clusters).tolist()), kernel.Seeding(points)
    parts = spans(count, RUN * max(1, 2**25 // (RUN * (dimensions + 32))))
    chosen = [next(draws) * count >> 64]
    while len(chosen) < clusters:
        checkpoint()
        map_threads(lambda span: seeding.approach(*span, chosen[-1]), parts, threads)
        totals = [0, *accumulate(seeding.totals.tolist())]
        if not totals[-1]:  # every distinct point is a centre
            break
        draw = next(draws) * totals[-1] >> 64
        run = bisect_right(totals, draw) - 1
        within = seeding.distances[run * RUN : (run + 1) * RUN].cumsum(dtype=np.int64)
        chosen.append(run * RUN + int(within.searchsorted(draw - totals[run], "right")))
    return chosen


def _prepare(values: NDArray[Any], centres: NDArray[Any] | None) -> tuple[Points, int]:
    """The points less an origin, in 16 bits if that leaves centres 4 fraction bits, and else in 32."""
    low, high = int(values.min()), int(values.max())
    origin = low if low > 0 else high + 1 if high < 0 else 0  # the differences fit the points' own type
    if centres is not None:
        low, high = min(low, math.floor(centres.min())), max(high, math.ceil(centres.max()))
    if high - low >= MAX_SPREAD:
        raise LimitError(f"coordinates run from {low} to {high}; they must differ by less than {MAX_SPREAD}")
    largest = max(high - origin, origin - low, 1)
    for dtype, distance_bits, least_fraction in ((np.int16, 30, 4), (np.int32, 52, 1)):
        fraction_bits = min(14, np.iinfo(dtype).bits - 1 - largest.bit_length())
        if fraction_bits < least_fraction:
            continue
        # Residual blocks are used where they lie: a copy would take as long as several passes.
        moved = np.require(values - origin if origin else values, dtype, ["C", "A"])
        squares = kernel.squared_lengths(moved)
        longest = int(squares.max())
        if centres is not None:
            longest = max(longest, int(kernel.squared_lengths((centres - origin).astype(dtype, "C")).max()))
        # Rounding may lengthen a centre by 1 in each dimension. Its square must fit in 62 bits.
        square_bits = ((math.isqrt(longest) + math.isqrt(values.shape[1]) + 2) ** 2).bit_length()
        fraction_bits = min(fraction_bits, distance_bits - 1 - square_bits, (62 - square_bits) // 2)
        if fraction_bits >= least_fraction:
            return Points(moved, squares, fraction_bits), origin
    raise LimitError("the points are too far apart for exact distances; scale them down")


def _check_points(points: ArrayLike) -> NDArray[Any]:
    values = np.asarray(points)
    if values.dtype.kind not in "iu":
        raise ArgumentError(f"points must be integers, not {values.dtype}; scale and round them")
    if values.ndim != 2 or not values.size:
        raise ArgumentError(f"points must have the shape (count, dimensions), not {values.shape}")
    if values.shape[1] > MAX_DIMENSIONS:
        raise LimitError(f"the points have {values.shape[1]} dimensions; the limit is {MAX_DIMENSIONS}")
    return values


def _check_start(start: ArrayLike, shape: tuple[int, int]) -> Reals:
    centres = np.asarray(start)
    if centres.dtype.kind not in "iuf" or centres.shape != shape or not np.isfinite(centres).all():
        raise ArgumentError(f"start must be {shape[0]} centres of {shape[1]} finite numbers each")
    return centres.astype(np.float64, "C")
