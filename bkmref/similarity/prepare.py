"""Brings a picture to the 8-bit, opaque samples that SSNR works on (clause 7.2)."""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels, check_pixels
from bkmref.errors import ArgumentError
from bkmref.parallel import spans
from bkmref.similarity.recipe import Recipe

Samples = NDArray[np.uint8]
"""(frames, height, width, 1 or 3)."""

STRIP_PIXELS = 1 << 16  # converted at a time, so that the wide intermediates stay in the cache
LUMA = (19595, 38470, 7471)


def prepare(picture: Any, recipe: Recipe) -> Samples:
    """Shrunk and opaque, but with its colour, if any. Where `recipe.frames` > 1, `picture` is a stack."""
    frames = _check_frames(picture, recipe)
    height, width = frames[0].shape[:2]
    if min(height, width) < recipe.patch:
        raise ArgumentError(
            f"the picture is {width}x{height}, smaller than one {recipe.patch}x{recipe.patch} patch"
        )
    levels = _levels(frames) if frames[0].dtype == np.uint16 else None
    area = recipe.size**2
    shape = shape_of_area(height, width, area, recipe.patch) if 0 < area < height * width else (height, width)
    return np.stack([resize(_opaque(frame, levels), *shape) for frame in frames])


def with_channels(samples: Samples, channels: int) -> Samples:
    """Colour as grey, or grey as colour, if it is not that already."""
    if samples.shape[-1] == channels:
        return samples
    if channels == 3:
        return samples.repeat(3, axis=-1)
    colours = samples.reshape(-1, 3)
    grey = np.empty(len(colours), np.uint8)
    for start, stop in spans(len(colours), STRIP_PIXELS):
        red, green, blue = (colours[start:stop, channel] * np.uint32(LUMA[channel]) for channel in range(3))
        grey[start:stop] = (red + green + blue + 32768) >> 16
    return grey.reshape(*samples.shape[:-1], 1)


def mean_colour(samples: Samples) -> NDArray[np.float64]:
    """Red, green and blue, from 0 to 255."""
    return np.resize([samples[..., channel].mean() for channel in range(samples.shape[-1])], 3)


def shape_of_area(height: int, width: int, area: int, patch: int) -> tuple[int, int]:
    return max(patch, isqrt(area * height // width)), max(patch, isqrt(area * width // height))


def resize(pixels: Pixels, height: int, width: int) -> Pixels:
    """Each new pixel is the rounded mean of the area that it covers."""
    if pixels.shape[:2] == (height, width):
        return pixels
    sums = _sum_bands(np.ascontiguousarray(_sum_bands(pixels, height).swapaxes(0, 1)), width).swapaxes(0, 1)
    weight = pixels.shape[0] * pixels.shape[1]
    return ((sums + weight // 2) // weight).astype(np.uint8)


def _sum_bands(rows: NDArray[Any], count: int) -> NDArray[np.int64]:
    """`count` bands of equal height. A whole row weighs `count`, and one that is cut weighs its share."""
    edges, parts = np.divmod(np.arange(count + 1) * len(rows), count)
    sum_type = np.uint16 if rows.dtype == np.uint8 and len(rows) <= 256 * count else np.int64
    whole = np.stack(
        [rows[edges[band] : edges[band + 1]].sum(axis=0, dtype=sum_type) for band in range(count)]
    )
    cut = rows[edges.clip(max=len(rows) - 1)] * parts[:, None, None]
    return whole * np.int64(count) + cut[1:] - cut[:-1]


def _check_frames(picture: Any, recipe: Recipe) -> list[Pixels]:
    if recipe.frames == 1:
        return [check_pixels(picture)]
    frames = [check_pixels(frame) for frame in (picture if np.iterable(picture) else [picture])]
    if len(frames) < recipe.frames:
        raise ArgumentError(f"a patch spans {recipe.frames} frames, but the stack has {len(frames)}")
    if len({(frame.shape, frame.dtype) for frame in frames}) > 1:
        raise ArgumentError("the frames of a stack must have one size, number of channels and depth")
    return frames


def _levels(frames: list[Pixels]) -> NDArray[np.uint8]:
    """The 8-bit value of each 16-bit one, which spreads the visible range over 0 to 255."""
    low, high = 65535, 0
    for frame in frames:
        colours, visible = (frame, True) if frame.shape[2] % 2 else (frame[..., :-1], frame[..., -1:] > 0)
        low = int(colours.min(where=visible, initial=low))
        high = int(colours.max(where=visible, initial=high))
    if low >= high:
        low, high = 0, 65535
    return (((np.arange(65536).clip(low, high) - low) * 255 + (high - low) // 2) // (high - low)).astype(
        np.uint8
    )


def _opaque(frame: Pixels, levels: NDArray[np.uint8] | None) -> Pixels:
    """8-bit samples, over mid-grey."""
    height, width, channels = frame.shape
    if channels % 2 and levels is None:
        return frame
    result = np.empty((height, width, 3 if channels > 2 else 1), np.uint8)
    solid = np.iinfo(frame.dtype).max
    for top, bottom in spans(height, max(1, STRIP_PIXELS // width)):
        colours = frame[top:bottom, :, : result.shape[2]]
        if levels is not None:
            colours = levels[colours]
        if channels % 2 == 0:
            alpha = frame[top:bottom, :, -1:].astype(np.int32)
            colours = (colours * alpha + 128 * (solid - alpha) + solid // 2) // solid
        result[top:bottom] = colours
    return result
