"""Clause 6.8: what a sample of a tile's pixels says about the modes that suit it, and about its weights.

The same pixels must give the same weights on every machine. So sums are of integers that a float64 holds
exactly, in whatever order BLAS adds them, and all other steps are single IEEE operations.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels
from bkmref.lossless.constants import CHANNELS, NEIGHBOURS

SURVEY_PIXELS = 3000


class Survey:
    def __init__(self, tile: Pixels) -> None:
        rows, columns, self.planes = tile.shape
        pixels = tile.reshape(-1, self.planes).take(_places(rows, columns), 0)
        around = pixels.transpose(2, 0, 1)[CHANNELS[self.planes]].astype(np.int32, order="C")
        self.samples = around[:, -1]
        # [plane, term, pixel]: W, NW, NE, WW, NN and then the sample itself, each less N.
        self.terms = around[:, 1:] - around[:, :1]
        self.roughness = abs(self.terms).sum((0, 1))
        self.flatness = 1 - int(np.count_nonzero(self.roughness)) / len(self.roughness)

    def may_be_drawn(self) -> bool:
        return self.flatness > 0.4 or self._has_few_colours()

    def may_be_photographed(self) -> bool:
        return self.flatness < 0.75

    def fit_weights(self) -> NDArray[np.int8]:
        """Least squares of each plane's sample on the terms before it, by one Gauss-Jordan elimination."""
        count = 6 * self.planes
        # An error costs fewer bits at an edge than in a smooth area, so edges count for less.
        scaled = np.rint(self.terms.reshape(count, -1) * (256 / np.sqrt(self.roughness + count)))
        products = scaled @ scaled.T
        products += np.diag(products.diagonal() / 8192 + 1)  # keeps it solvable when terms are equal
        weights = np.zeros((self.planes, count))
        for term in range(count):
            if term % 6 == 5:
                weights[term // 6, :term] = products[:term, term]
            pivot = products[term] / products[term, term]
            products -= products[:, term, None] * pivot
            products[term] = pivot
        return np.rint(64 * weights).clip(-128, 127).astype(np.int8)

    def _has_few_colours(self) -> bool:
        """As a picture with a palette has. Any grey picture has 256 at most, so it needs far fewer."""
        colours = np.sort(np.array([1, 2**16, 2**32][: self.planes]) @ self.samples)
        return bool(np.count_nonzero(colours[1:] != colours[:-1]) < (256 if self.planes == 3 else 16))


@lru_cache(maxsize=8)
def _places(rows: int, columns: int) -> NDArray[np.int64]:
    """[neighbour, pixel], counted along the tile's rows. The last neighbour is the pixel itself."""
    step = max(1, rows * columns // SURVEY_PIXELS)
    while np.gcd(step, 2 * columns) > 1:  # or the survey would keep to some of the columns
        step += 1
    y, x = np.divmod(np.arange(0, rows * columns, step), columns)
    up, left = np.array([*NEIGHBOURS, (0, 0)]).T[..., None]
    return np.maximum(y - up, 0) * columns + np.clip(x - left, 0, columns - 1)
