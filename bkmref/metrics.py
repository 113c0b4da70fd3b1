"""PSNR and MS-SSIM. Every channel counts alike, alpha among them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from bkmref.arguments import Pixels, check_number, check_pixels
from bkmref.errors import ArgumentError
from bkmref.kernels import metrics as kernel
from bkmref.kernels.reference.metrics import WINDOW, Planes
from bkmref.parallel import spans

# From Wang, Simoncelli and Bovik, "Multiscale structural similarity for image quality assessment".
SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)
LUMINANCE_FLOOR, CONTRAST_FLOOR = 0.01, 0.03  # K1 and K2, as shares of the peak


def squared_error(a: ArrayLike, b: ArrayLike) -> int:
    """The exact sum of the squared differences of all samples."""
    return _squared_error(*_check_pair(a, b))


def psnr(a: ArrayLike, b: ArrayLike, *, peak: float | None = None) -> float:
    """The peak signal-to-noise ratio in dB, or infinity for equal pictures.

    `peak` is 255 or 65535, by the pictures' type, unless it is given: 4095 suits a 12-bit scan.
    """
    first, second = _check_pair(a, b)
    peak = _check_peak(peak, first)
    error = _squared_error(first, second)
    return 10 * math.log10(peak**2 * first.size / error) if error else math.inf


def ms_ssim(a: ArrayLike, b: ArrayLike, *, peak: float | None = None) -> float:
    """Multi-scale structural similarity, from 0 to 1: the mean of each channel's.

    Scales at which the 11x11 window no longer fits are left out, and the others share their weight. A
    side under 11 is mirrored out to 11. A scale with a negative mean counts as 0. `peak` is as in `psnr`.
    """
    first, second = _check_pair(a, b)
    peak = _check_peak(peak, first)
    if min(first.shape[:2]) < WINDOW:
        padding = [(0, max(0, WINDOW - side)) for side in first.shape[:2]] + [(0, 0)]
        first, second = np.pad(first, padding, "symmetric"), np.pad(second, padding, "symmetric")
    height, width, channels = first.shape
    weights = np.array([w for n, w in enumerate(SCALE_WEIGHTS) if -(-min(height, width) >> n) >= WINDOW])
    floors = (LUMINANCE_FLOOR * peak) ** 2, (CONTRAST_FLOOR * peak) ** 2
    losses, windows = np.zeros((len(weights), channels)), np.zeros((len(weights), 1))
    # Bands of 16n rows halve evenly four times. Each scale keeps the rows that later windows reach.
    kept: dict[int, Planes] = {}
    for top, bottom in spans(height, 16 * max(1, 2**11 // width)):
        rows = kernel.sums_and_differences(*(np.ascontiguousarray(p[top:bottom]) for p in (first, second)))
        for scale in range(len(weights)):
            rows = kernel.halve(rows) if scale else rows
            band = np.concatenate([kept[scale], rows]) if top else rows
            kept[scale] = band[1 - WINDOW :]
            if len(band) >= WINDOW:
                columns = kernel.ssim_losses(band, *floors, scale == len(weights) - 1)
                losses[scale] += columns.sum(1)
                windows[scale] += (len(band) - WINDOW + 1) * columns.shape[1]
    weights *= sum(SCALE_WEIGHTS) / weights.sum()
    return float(((1 - losses / windows).clip(0, 1) ** weights[:, None]).prod(0).mean())


def _squared_error(first: Pixels, second: Pixels) -> int:
    return sum(
        kernel.squared_error(first[top:bottom].ravel(), second[top:bottom].ravel())
        for top, bottom in spans(len(first), max(1, 2**21 // first[0].size))
    )


def _check_pair(a: ArrayLike, b: ArrayLike) -> tuple[Pixels, Pixels]:
    """Grey may come as (height, width, 1), which is how the encoders hold it."""
    first, second = (
        check_pixels(p[..., 0] if isinstance(p, np.ndarray) and p.shape[2:] == (1,) else p) for p in (a, b)
    )
    if first.shape != second.shape or first.dtype != second.dtype:
        one, other = (f"{p.shape[1]}x{p.shape[0]}x{p.shape[2]} {p.dtype}" for p in (first, second))
        raise ArgumentError(f"the pictures must have the same size, channels and type, not {one} and {other}")
    return first, second


def _check_peak(peak: float | None, picture: Pixels) -> float:
    return float(np.iinfo(picture.dtype).max) if peak is None else check_number("peak", peak, 1, 65535)
