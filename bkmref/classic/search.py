"""Chooses `block` and `clusters` for a size or a PSNR, by encoding with a few of each.

For one block size, more clusters give a larger and better file, so the target is bracketed. Across block
sizes the result rises to one peak and falls, so the search climbs until it has passed that.
"""

import math
from dataclasses import dataclass, field
from typing import Protocol

from bkmref.classic.layout import MAX_CLUSTERS
from bkmref.errors import ArgumentError

BLOCKS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 20, 24, 28, 32)
FIRST_BLOCK, FIRST_CLUSTERS = 5, 32
PRECISION = 1.02  # to which the number of clusters is found
PATIENCE = 2  # block sizes in a row that are worse, before a direction is given up
CEILING_DOUBT = 0.5  # dB


@dataclass(frozen=True)
class Trial:
    block: int
    clusters: int
    data: bytes
    psnr: float


class Encoder(Protocol):
    def trial(self, block: int, clusters: int) -> Trial: ...

    def block_count(self, block: int) -> int: ...

    def ceiling(self, block: int) -> float:
        """About the PSNR that exact residuals would give, with the error of the means alone."""


def best_file(encoder: Encoder, max_bytes: int | None, min_psnr: float | None) -> bytes:
    """One of `max_bytes` and `min_psnr` is given."""
    search = _Search(encoder, max_bytes, min_psnr)
    middle = search.first_place()
    for direction in (BLOCKS[middle:], BLOCKS[:middle][::-1]):
        misses, clusters = 0, FIRST_CLUSTERS
        for block in direction:
            clusters = search.bracket(block, clusters)
            missed = search.best.block != block and (search.meets(search.best) or block < BLOCKS[middle])
            if (misses := misses + 1 if missed else 0) == PATIENCE:
                break
    search.attempt(1, 1)  # a palette alone: apart from the trend, and exact for a picture of few colours
    if min_psnr is not None and not search.meets(search.best):
        exact = [block for block in BLOCKS if encoder.block_count(block) <= MAX_CLUSTERS] or BLOCKS[-1:]
        search.attempt(max(exact, key=encoder.ceiling), MAX_CLUSTERS)
    best = search.best
    if search.meets(best):
        return best.data
    problem = (
        f"min_psnr is {min_psnr:g}, but the best classic file reaches {math.floor(best.psnr * 100) / 100} dB"
        if min_psnr is not None
        else f"max_bytes is {max_bytes}, but the smallest classic file takes {len(best.data)}"
    )
    raise ArgumentError(f"{problem} with this mean_clusters")


@dataclass
class _Search:
    encoder: Encoder
    max_bytes: int | None
    min_psnr: float | None
    trials: dict[tuple[int, int], Trial] = field(default_factory=dict)

    @property
    def best(self) -> Trial:
        """Of those that meet the target, or else the nearest to it."""
        return max(self.trials.values(), key=self._rank)

    def meets(self, trial: Trial) -> bool:
        return self._excess(trial) >= 0 if self.max_bytes is None else self._excess(trial) <= 0

    def attempt(self, block: int, clusters: int) -> Trial:
        if (block, clusters) not in self.trials:
            self.trials[block, clusters] = self.encoder.trial(block, clusters)
        return self.trials[block, clusters]

    def first_place(self) -> int:
        """Where in BLOCKS a modest number of clusters, which is quick to try, comes near the target."""
        place = BLOCKS.index(FIRST_BLOCK)
        excess = self._excess(self.attempt(FIRST_BLOCK, FIRST_CLUSTERS))
        step = 1 if excess > 0 else -1
        while 0 <= place + step < len(BLOCKS):
            following = self._excess(self.attempt(BLOCKS[place + step], FIRST_CLUSTERS))
            if abs(following) >= abs(excess):
                break
            place, excess = place + step, following
        return place

    def bracket(self, block: int, clusters: int) -> int:
        """Closes in on the target from `clusters`, and gives the last number tried."""
        most = min(MAX_CLUSTERS, self.encoder.block_count(block))
        if self.min_psnr is not None and self.encoder.ceiling(block) + CEILING_DOUBT < self.min_psnr:
            most = 1
        below: Trial | None = None
        above: Trial | None = None
        while True:
            trial = self.attempt(block, min(clusters, most))
            if (
                not self.meets(trial)
                and self.meets(self.best)
                and self._merit(trial) <= self._merit(self.best)
            ):
                return trial.clusters  # it loses already, and meeting the target would cost it more
            if self.meets(trial) == (self.max_bytes is None):
                above = trial
            else:
                below = trial
            low, high = below.clusters if below else 0, above.clusters if above else most + 1
            if high <= low * PRECISION + 1 and (above or low == most):
                return trial.clusters
            if (
                below and above
            ):  # interpolates in log k, but keeps off the ends so that the gap always shrinks
                share = self._excess(below) / (self._excess(below) - self._excess(above))
                guess = low * _power(high / low, min(max(share, 1 / 8), 7 / 8))
            else:
                guess = low * 4 if below else high / 4
            clusters = min(max(round(guess), low + 1), high - 1)

    def _excess(self, trial: Trial) -> float:
        """Rises with the number of clusters, and is 0 at the target."""
        return (
            trial.psnr - (self.min_psnr or 0) if self.max_bytes is None else len(trial.data) - self.max_bytes
        )

    def _merit(self, trial: Trial) -> tuple[float, float]:
        return (-len(trial.data), trial.psnr) if self.max_bytes is None else (trial.psnr, -len(trial.data))

    def _rank(self, trial: Trial) -> tuple[float, ...]:
        return (0 if self.meets(trial) else -abs(self._excess(trial)), *self._merit(trial))


def _power(base: float, exponent: float) -> float:
    """To the nearest 1/16 of the exponent, by square roots, whose last bit is the same everywhere."""
    root = math.sqrt(math.sqrt(math.sqrt(math.sqrt(base))))
    return math.prod([root] * round(16 * exponent))
