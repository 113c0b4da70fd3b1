"""The loops of PSNR and MS-SSIM. Floating point is float32, one element-wise step at a time."""

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels

Planes = NDArray[np.float32]
"""(rows, channels, 2, columns): the sum of two pictures, then their difference."""

WINDOW = 11
# A Gaussian of sigma 1.5, from its end to its middle. As float32 these are exact, and all 11 sum to 1.
TAPS = np.array([17253, 127486, 603993, 1834768, 3573640, 4462936], np.float32) / 2**24


def squared_error(a: Pixels, b: Pixels) -> int:
    """For two flat arrays of under 2^32 samples."""
    differences = np.maximum(a, b) - np.minimum(a, b)
    return int(np.square(differences, dtype=np.uint32).sum(dtype=np.uint64))


def sums_and_differences(a: Pixels, b: Pixels) -> Planes:
    first, second = (p.transpose(0, 2, 1).astype(np.float32, order="C") for p in (a, b))
    return np.stack([first + second, first - second], 2)


def halve(planes: Planes) -> Planes:
    """The mean of each 2x2 square. An odd last row or column is repeated."""
    even = np.pad(planes, [(0, len(planes) % 2), (0, 0), (0, 0), (0, planes.shape[3] % 2)], "edge")
    rows = even[::2] + even[1::2]
    return (rows[..., ::2] + rows[..., 1::2]) * np.float32(0.25)


def ssim_losses(planes: Planes, c1: float, c2: float, with_luminance: bool) -> NDArray[np.float64]:
    """1 - SSIM, or 1 - its contrast and structure terms, summed down each column of whole windows.

    With s = a + b and d = a - b, SSIM's terms are 1 - 2 var(d) / (var(s) + var(d) + 2 c2), and the same
    in the squared means with c1. That takes four blurs for the usual five, and equal pictures lose nothing.
    """
    means, squares = (_blur(_blur(p).T).T for p in (planes, planes * planes))
    means *= means
    loss = _loss(np.maximum(squares - means, 0), c2)
    if with_luminance:
        loss = loss + (1 - loss) * _loss(means, c1)
    return sum(loss, np.zeros(loss.shape[1:]))


def _blur(values: Planes) -> Planes:
    """Along the first axis, where the window fits."""
    shifted = [values[tap : len(values) - WINDOW + 1 + tap] for tap in range(WINDOW)]
    total = shifted[5] * TAPS[5]
    for tap in range(5):
        total += (shifted[tap] + shifted[-1 - tap]) * TAPS[tap]
    return total


def _loss(moments: Planes, floor: float) -> Planes:
    of_sum, of_difference = moments[:, :, 0], moments[:, :, 1]
    return (of_difference + of_difference) / (of_sum + of_difference + np.float32(2 * floor))
