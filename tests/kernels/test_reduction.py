import numpy as np
import pytest

from bkmref.kernels import reduction


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("factor", [2, 4, 64])
def test_each_cell_is_its_rounded_mean(variant, dtype, channels, factor):
    pixels = np.random.default_rng(0).integers(
        np.iinfo(dtype).max, size=(9, 71, channels), dtype=dtype, endpoint=True
    )
    means = np.empty((-(-9 // factor), -(-71 // factor), channels), dtype)
    reduction.average_cells(pixels, factor, means)
    for y, x in np.ndindex(means.shape[:2]):
        cell = pixels[y * factor : (y + 1) * factor, x * factor : (x + 1) * factor]
        np.testing.assert_array_equal(means[y, x], np.rint(cell.mean((0, 1))))
