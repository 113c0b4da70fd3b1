"""The part of a picture to decode, and the plain way to reduce it."""

from typing import NamedTuple

import numpy as np

from bkmref.arguments import Pixels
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


def average(pixels: Pixels, factor: int) -> Pixels:
    """The mean of each `factor` x `factor` square. Colours are weighted by alpha, so that none bleeds."""
    if factor == 1:
        return pixels
    height, width, channels = pixels.shape
    reduced = np.empty((-(-height // factor), -(-width // factor), channels), pixels.dtype)
    columns = np.arange(0, width, factor)

    def sums(samples: Pixels) -> Pixels:
        whole = len(samples) // factor * factor
        rows = samples[:whole].reshape(-1, factor, *samples.shape[1:]).sum(1, np.uint64)
        if whole < len(samples):
            rows = np.concatenate([rows, samples[whole:].sum(0, np.uint64, keepdims=True)])
        return np.add.reduceat(rows, columns, 1)

    for top, bottom in spans(len(reduced), max(1, 2**20 // (width * factor))):
        band = pixels[top * factor : bottom * factor]
        totals, counts = sums(band), sums(np.ones((len(band), width, 1), np.uint8))
        reduced[top:bottom] = (totals + counts // 2) // counts
        if channels % 2 == 0:
            weights = totals[..., -1:]
            weighted = sums(band[..., :-1] * band[..., -1:].astype(np.uint32))
            colours = (weighted + weights // 2) // np.maximum(weights, 1)
            np.copyto(reduced[top:bottom, :, :-1], colours, "unsafe", where=weights > 0)
    return reduced
