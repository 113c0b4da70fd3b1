"""Clauses 4.10 and 4.11: from tokens to a layer's planes, and from planes to pixels.

Samples are int16, and every sum of them wraps around.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bkmref.kernels.layered_data import Colour, Integers, Region, Tables, Tokens
from bkmref.window import Window

Samples = NDArray[np.int16]

DOUBLING = (-12, 113, 32, -5)
MAX_AMPLITUDE = 32767


def render(
    tables: Tables,
    tokens: Tokens,
    above: Tokens | None,
    steps: Sequence[int],
    parent: Region | None,
    region: Region,
    top: int,
    bottom: int,
    colour: Colour | None,
) -> None:
    """Fills rows `top` to `bottom` of a region: with planes, or with pixels if there is a `colour`.

    `above` has the rows of blocks before those of `tokens`, if they reach these rows.
    8-bit RGB pixels may have a fourth channel, which is made opaque.
    """
    window = region.window._replace(top=top, bottom=bottom)
    planes = double(parent, window) if parent else np.zeros((len(steps), *window.shape), np.int16)
    for first_row, starts, items in [above, tokens] if above else [tokens]:
        row, plane = divmod(np.arange(len(starts) - 1).repeat(np.diff(starts)), len(steps))
        row += first_row
        near = (4 * row + 6 > top) & (4 * row - 2 < bottom)
        for number, step in enumerate(steps):
            own = near & (plane == number)
            patches = token_samples(tables, items["atom"][own], items["gain"][own], step)
            planes[number] += paint(patches, row[own], items["column"][own], window)
    rows = slice(top - region.window.top, bottom - region.window.top)
    if colour:
        region.samples[rows, :, : len(planes)] = to_pixels(planes, colour)
        region.samples[rows, :, len(planes) :] = 255
    else:
        region.samples[:, rows] = planes


def scale(samples: Integers, weight: Integers | int) -> Samples:
    """Times `weight` / 128, rounded."""
    return (samples.astype(np.int32) * weight + 64 >> 7).astype(np.int16)


def double(parent: Region, window: Window) -> Samples:
    """A window of the doubled planes: first down the columns, then along the rows."""
    samples = parent.samples
    for axis, start, stop, origin in (
        (-2, window.top, window.bottom, parent.window.top),
        (-1, window.left, window.right, parent.window.left),
    ):
        nearest, odd = divmod(np.arange(start, stop), 2)
        taps = (samples.take(nearest - origin + (k - 1) * (2 * odd - 1), axis, mode="clip") for k in range(4))
        first, *others = map(scale, taps, DOUBLING)
        samples = sum(others, first)
    return samples


def amplitude(gain: Integers, step: int) -> Integers:
    size = np.abs(gain).astype(np.int64)
    return np.sign(gain) * np.minimum((2 * size + 1) * step >> 1, MAX_AMPLITUDE)


def token_samples(tables: Tables, atom: Integers, gain: Integers, step: int) -> Samples:
    """The 64 samples of each token."""
    return scale(amplitude(gain, step)[:, None], tables.atoms[atom])


def paint(patches: Samples, row: Integers, column: Integers, window: Window) -> Samples:
    """A window of the sum of 8x8 patches, each of which is centred on its block."""
    height, width = window.shape
    top, left = 4 * row - 2 - window.top + 8, 4 * column.astype(int) - 2 - window.left + 8
    seen = (top > 0) & (top < height + 8) & (left > 0) & (left < width + 8)
    canvas = np.zeros((height + 16, width + 16), np.int16)
    cells = patch_cells(top[seen], left[seen], canvas.shape[1])
    np.add.at(canvas.ravel(), cells.ravel(), patches[seen].ravel())
    return canvas[8:-8, 8:-8]


def patch_cells(top: Integers, left: Integers, stride: int) -> Integers:
    """The flat indices of the 8x8 patches with these corners."""
    return (top * stride + left)[:, None] + (np.arange(8)[:, None] * stride + np.arange(8)).ravel()


def mix(planes: Samples, colour: Colour) -> Integers:
    """The channels, on the last axis, before they are scaled to their range."""
    weights = np.array(colour.matrix, np.int32).reshape(len(planes), -1, 1, 1)
    first, *others = map(scale, planes, weights)
    return np.moveaxis(sum(others, first), 0, -1).astype(np.int32)


def to_pixels(planes: Samples, colour: Colour) -> Integers:
    """Clause 4.11."""
    offsets = mix(planes, colour) * (colour.high - colour.low + 1) + 2048 >> 12
    return (np.array(colour.mean, np.int32) + offsets).clip(colour.low, colour.high)
