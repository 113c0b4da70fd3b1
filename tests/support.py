"""Generated pictures and cross-backend checks for the tests."""

import numpy as np

from bkmref import kernels


def picture(height, width, channels=3, dtype=np.uint8, seed=0):
    """Smooth shading, sharp-edged discs and a little grain. One channel gives a two-dimensional array."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width, :1][:2]
    slope_y, slope_x = rng.uniform(-0.3, 0.3, (2, channels))
    canvas = 0.5 + slope_y * y / height + slope_x * x / width
    for _ in range(6):
        distance = (y - rng.integers(height)) ** 2 + (x - rng.integers(width)) ** 2
        canvas += (distance < (min(height, width) * rng.uniform(0.1, 0.4)) ** 2) * rng.normal(
            0, 0.15, channels
        )
    canvas += rng.normal(0, 0.01, canvas.shape)
    pixels = (canvas.clip(0, 1) * np.iinfo(dtype).max).round().astype(dtype)
    return pixels[..., 0] if channels == 1 else pixels


def same_on_every_variant(function):
    """Calls `function` on numpy and on each instruction set, and returns the result that all must give."""
    with kernels.use("python"):
        expected = function()
    for isa in kernels.instruction_sets():
        with kernels.use(isa):
            np.testing.assert_equal(function(), expected, err_msg=f"{isa} differs from numpy")
    return expected
