"""Chooses `block` and `clusters` for a size or a PSNR, by encoding with a few of each.

For one block size, more clusters give a larger and better file, so the target is bracketed. Across block
sizes the result rises to one peak and falls, so the search climbs until it has passed that.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from bkmref.classic.layout import MAX_CLUSTERS
from bkmref.errors import ArgumentError

BLOCKS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 20, 24, 28, 32)
FIRST_BLOCK, FIRST_CLUSTERS = 5, 32
PRECISION = 1.02  # to which the number of clusters is found
PATIENCE = 2  # block sizes in a row that are worse, before a direction is given up


@dataclass(frozen=True)
class Trial:
    block: int
    clusters: int
    data: bytes
    psnr: float


def best_file(
    encode: Callable[[int, int], Trial],
    height: int,
    width: int,
    max_bytes: int | None,
    min_psnr: float | None,
) -> bytes:
    """One of `max_bytes` and `min_psnr` is given."""
    search = _Search(encode, max_bytes, min_psnr)
    middle = BLOCKS.index(FIRST_BLOCK)
    for direction in (BLOCKS[middle:], BLOCKS[middle - 1 : 0 : -1]):
        misses, clusters = 0, FIRST_CLUSTERS
        for block in direction:
            clusters = search.bracket(
                block, clusters, min(MAX_CLUSTERS, -(-height // block) * -(-width // block))
            )
            misses = misses + 1 if search.best.block != block and search.meets(search.best) else 0
            if misses == PATIENCE:
                break
    search.bracket(1, 1, 1)  # a palette alone: apart from the trend, and exact for a picture of few colours
    best = search.best
    if search.meets(best):
        return best.data
    if max_bytes is not None:
        raise ArgumentError(f"max_bytes is {max_bytes}, but the smallest classic file takes {len(best.data)}")
    reached = math.floor(best.psnr * 100) / 100
    raise ArgumentError(f"min_psnr is {min_psnr:g}, but the best classic file reaches {reached} dB")


@dataclass
class _Search:
    encode: Callable[[int, int], Trial]
    max_bytes: int | None
    min_psnr: float | None
    best: Trial = field(init=False)  # of those that meet the target, or else the nearest to it

    def meets(self, trial: Trial) -> bool:
        return self._excess(trial) >= 0 if self.max_bytes is None else self._excess(trial) <= 0

    def bracket(self, block: int, clusters: int, most: int) -> int:
        """Closes in on the target from `clusters`, and gives the last number tried."""
        below: Trial | None = None
        above: Trial | None = None
        while True:
            trial = self.encode(block, min(clusters, most))
            self.best = max(getattr(self, "best", trial), trial, key=self._rank)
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
                share = min(
                    max(self._excess(below) / (self._excess(below) - self._excess(above)), 1 / 8), 7 / 8
                )
                guess = low * _power(high / low, share)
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
