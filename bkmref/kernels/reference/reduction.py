"""Reduces a picture by averaging."""

import numpy as np

from bkmref.arguments import Pixels


def average_cells(pixels: Pixels, factor: int, means: Pixels) -> None:
    """The mean of what there is of each square with a side of `factor`, a power of 2.

    Halves round to even, or else a dark picture would grow lighter.
    """
    counts = sum_cells(np.ones((*pixels.shape[:2], 1), np.uint8), factor)
    means[:] = np.rint(sum_cells(pixels, factor) / counts)


def sum_cells(samples: Pixels, factor: int) -> Pixels:
    narrowest = np.min_scalar_type(min(factor**2 * 256**samples.itemsize, 2**63))  # and so the fastest
    for _ in range(2):  # rows, and then columns as the rows of the transpose
        total = samples[::factor].astype(narrowest, order="K")
        for offset in range(1, min(factor, len(samples))):
            total[: -(-(len(samples) - offset) // factor)] += samples[offset::factor]
        samples = total.swapaxes(0, 1)
    return samples
