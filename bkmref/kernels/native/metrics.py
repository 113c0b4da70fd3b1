"""The loops of PSNR and MS-SSIM in C. See reference/metrics.py."""

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels
from bkmref.kernels.native.bridge import call, expect_shape
from bkmref.kernels.reference.metrics import TAPS, WINDOW, Planes


def squared_error(a: Pixels, b: Pixels) -> int:
    expect_shape(b, a.size)
    return call(f"squared_error_{8 * a.itemsize}", a, b, a.size)


def sums_and_differences(a: Pixels, b: Pixels) -> Planes:
    expect_shape(b, *a.shape)
    rows, columns, channels = a.shape
    planes = np.empty((rows, channels, 2, columns), np.float32)
    call(f"sums_and_differences_{8 * a.itemsize}", a, b, rows, columns, channels, planes)
    return planes


def halve(planes: Planes) -> Planes:
    rows, channels, pair, columns = planes.shape
    half = np.empty((-(-rows // 2), channels, pair, -(-columns // 2)), np.float32)
    call("halve_planes", planes, rows, channels * pair, columns, half)
    return half


def ssim_losses(planes: Planes, c1: float, c2: float, with_luminance: bool) -> NDArray[np.float64]:
    rows, channels, _, columns = planes.shape
    expect_shape(planes, rows, channels, 2, columns)
    losses = np.zeros((channels, columns - WINDOW + 1))
    call("ssim_losses", planes, rows, channels, columns, TAPS, 2 * c1, 2 * c2, with_luminance, losses)
    return losses
