"""Clause 6.9: picks a tile's predictor, and fits its weights, from a sample of its pixels.

The same pixels must give the same weights on every machine. So sums are of integers that a float64 holds
exactly, in whatever order BLAS adds them, and all other steps are single IEEE operations.
"""

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels
from bkmref.lossless.constants import CHANNELS, LINEAR, MEDIAN, NEIGHBOURS

Floats = NDArray[np.float64]
SAMPLE_PIXELS = 3000


def choose_predictor(tile: Pixels) -> tuple[int, NDArray[np.int8]]:
    """The mode and the weights."""
    planes = tile.shape[2]
    terms = _sample_terms(tile)
    # Where more than half of the pixels repeat the one above, the picture is drawn, not photographed.
    if 2 * np.count_nonzero(terms[5::6].any(0)) <= terms.shape[1]:
        return MEDIAN, np.zeros((planes, planes, 6), np.int8)
    return LINEAR, _fit(terms).reshape(planes, planes, 6)


def _sample_terms(tile: Pixels) -> Floats:
    """[6 * plane + term, pixel]: five neighbours and then the sample itself, each less N."""
    rows, columns, planes = tile.shape
    step = max(1, rows * columns // SAMPLE_PIXELS) | 1
    y, x = np.divmod(np.arange(0, rows * columns, step), columns)
    up, left = np.array([*NEIGHBOURS, (0, 0)]).T[..., None]
    if rows == 1:  # clause 6.5 puts earlier pixels of the row in the place of those above it
        left = left + 2 * up
    places = np.maximum(y - up, 0) * columns + np.clip(x - left, 0, columns - 1)
    around = tile.reshape(-1, planes).take(places, 0).transpose(2, 0, 1)[CHANNELS[planes]].astype(np.float64)
    if columns == 1:  # and 0 in the place of W, NW and NE, which are then of no use
        around[:, 1:5] = around[:, :1]
    return (around[:, 1:] - around[:, :1]).reshape(6 * planes, -1)


def _fit(terms: Floats) -> NDArray[np.int8]:
    """Least squares of each plane's sample on all the terms before it, by one Gauss-Jordan elimination."""
    # An error costs fewer bits at an edge than in a smooth area, so edges count for less.
    scaled = np.rint(terms * (256 / np.sqrt(abs(terms).sum(0) + len(terms))))
    products = scaled @ scaled.T
    products += np.diag(products.diagonal() / 8192 + 1)  # keeps it solvable when terms are equal
    weights = np.zeros((len(terms) // 6, len(terms)))
    for term in range(len(terms)):
        if term % 6 == 5:
            weights[term // 6, :term] = products[:term, term]
        pivot = products[term] / products[term, term]
        products -= products[:, term, None] * pivot
        products[term] = pivot
    return np.rint(64 * weights).clip(-128, 127).astype(np.int8)
