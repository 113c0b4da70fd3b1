"""The part of a picture to decode, and the plain way to reduce it."""

from types import EllipsisType
from typing import NamedTuple

import numpy as np

from bkmref.arguments import Pixels
from bkmref.kernels import reduction as kernel
from bkmref.kernels.reference.reduction import sum_cells
from bkmref.parallel import spans


class Window(NamedTuple):
    """A rectangle of samples. `right` and `bottom` are just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def reduced(self, factor: int) -> "Window":
        """The samples of the reduced picture that this window touches."""
        left, top, right, bottom = self
        return Window(left // factor, top // factor, -(-right // factor), -(-bottom // factor))

    def enlarged(self, factor: int, width: int, height: int) -> "Window":
        """The samples of a larger picture, `width` by `height`, that this window stands for."""
        left, top, right, bottom = (edge * factor for edge in self)
        return Window(left, top, min(right, width), min(bottom, height))

    def around(self, margin: int, factor: int, width: int, height: int) -> "Window":
        """The cells within `margin` of this window, in a grid of this size and `factor` times coarser."""
        left, top, right, bottom = self
        return Window(
            max((left - margin) // factor, 0),
            max((top - margin) // factor, 0),
            min(-((-right - margin) // factor), width),
            min(-((-bottom - margin) // factor), height),
        )

    def slices(self, x: int = 0, y: int = 0) -> tuple[EllipsisType, slice, slice]:
        """Picks this window from the last two axes of an array that starts at (x, y)."""
        return ..., slice(self.top - y, self.bottom - y), slice(self.left - x, self.right - x)


def average(pixels: Pixels, factor: int) -> Pixels:
    """The mean of each `factor` x `factor` square. Colours are weighted by alpha, so that none bleeds."""
    if factor == 1:
        return pixels
    height, width, channels = pixels.shape
    reduced = np.empty((-(-height // factor), -(-width // factor), channels), pixels.dtype)
    for top, bottom in spans(len(reduced), max(1, 2**20 // (width * factor))):
        band = np.ascontiguousarray(pixels[top * factor : bottom * factor])
        kernel.average_cells(band, factor, reduced[top:bottom])
        if channels % 2 == 0 and band[..., -1].min() < np.iinfo(band.dtype).max:
            weights = sum_cells(band[..., -1:], factor)
            weighted = sum_cells(band[..., :-1] * band[..., -1:].astype(np.uint32), factor)
            colours = np.rint(weighted / np.maximum(weights, 1))
            np.copyto(reduced[top:bottom, :, :-1], colours, "unsafe", where=weights > 0)
    return reduced
