"""Reduction in C. See reference/reduction.py."""

from bkmref.arguments import Pixels
from bkmref.kernels.native.bridge import call, expect_shape


def average_cells(pixels: Pixels, factor: int, means: Pixels) -> None:
    height, width, channels = pixels.shape
    expect_shape(means, -(-height // factor), -(-width // factor), min(channels, 4))
    if call("average_cells", pixels, 8 * pixels.itemsize, *pixels.shape, factor, means.view(pixels.dtype)):
        raise MemoryError
