"""The colour under fully transparent pixels, which lossy coding would bleed into the visible ones.

Editors clear such pixels to one colour, mostly black. The file states that colour once (clause 2.7), and
the profile codes a smooth continuation of the visible picture in its place.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels

VOTERS = 4096  # hidden pixels that vote for the common colour


def common_colour(picture: Pixels) -> tuple[Pixels, float]:
    """The colour that over half of the hidden pixels have, if one does, and its share of them."""
    hidden = picture[..., -1] == 0
    if not (count := np.count_nonzero(hidden)):
        return picture[0, 0, :-1], 0.0
    rows, columns = np.divmod(np.flatnonzero(hidden)[:: -(-count // VOTERS)], hidden.shape[1])
    median = np.sort(picture[rows, columns, :-1], axis=0)[len(rows) // 2]
    for channel, sample in enumerate(median):
        hidden &= picture[..., channel] == sample
    return median, float(np.count_nonzero(hidden) / count)


def tidied(pixels: Pixels, settings: Mapping[str, Any]) -> Pixels:
    """Clears the last hidden pixels of a picture file whose others have been cleared to one colour.

    They stay if the encoder's `settings` make a promise about every sample.
    """
    if pixels.ndim == 2 or pixels.shape[2] % 2 or settings.get("lossless") or settings.get("min_psnr"):
        return pixels
    colour, share = common_colour(pixels)
    if 0.5 < share < 1:
        pixels = pixels.copy()
        restore(pixels, colour)
    return pixels


def restore(picture: Pixels, colour: Pixels) -> None:
    """Clause 2.7, in place."""
    hidden = picture[..., -1] == 0
    for channel, sample in enumerate(colour):
        np.copyto(picture[..., channel], sample, where=hidden)


def continued(picture: Pixels) -> Pixels:
    """The colour channels, with the hidden pixels filled in from the visible ones around them."""
    visible = picture[..., -1] > 0
    if not visible.any():
        return picture[..., :-1]
    wide = np.uint16 if picture.itemsize == 1 else np.uint32  # holds 16 times a sample
    planes = [_fill(picture[..., channel].astype(wide), visible) for channel in range(picture.shape[2] - 1)]
    return np.stack(planes, 2, dtype=picture.dtype, casting="unsafe")


def _fill(plane: Pixels, known: NDArray[np.bool]) -> Pixels:
    """Halves the known samples until no gap is left, and doubles the result back into the gaps."""
    if known.all():
        return plane
    counts = _sum_squares(known.view(np.uint8))
    means = (_sum_squares(plane * known) + counts // 2) // np.maximum(counts, 1)
    doubled = _double_rows(_double_rows(_fill(means, counts > 0).T).T)
    return np.where(known, plane, (doubled[: len(plane), : plane.shape[1]] + 8) >> 4)


def _sum_squares(plane: Pixels) -> Pixels:
    even = np.pad(plane, [(0, side % 2) for side in plane.shape])
    rows = even[::2] + even[1::2]
    return rows[:, ::2] + rows[:, 1::2]


def _double_rows(plane: Pixels) -> Pixels:
    """Linear interpolation, times 4."""
    padded = np.concatenate([plane[:1], plane, plane[-1:]])
    doubled = np.empty_like(plane, shape=(2 * len(plane), plane.shape[1]))
    doubled[::2], doubled[1::2] = 3 * plane + padded[:-2], 3 * plane + padded[2:]
    return doubled
