import numpy as np
import pytest
from support import picture, same_on_every_variant

from bkmref.kernels import metrics as kernel


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_squared_error_does_not_overflow(dtype):
    peak = np.iinfo(dtype).max
    black, white = np.zeros(100_003, dtype), np.full(100_003, peak, dtype)
    assert same_on_every_variant(lambda: kernel.squared_error(black, white)) == 100_003 * peak**2


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(11, 11, 1), (12, 37, 2), (15, 300, 3), (20, 64, 4)])
def test_ssim_kernels(shape, dtype):
    a, b = (np.atleast_3d(picture(*shape, dtype, seed)) for seed in (1, 2))
    planes = same_on_every_variant(lambda: kernel.sums_and_differences(a, b))
    same_on_every_variant(lambda: kernel.halve(planes))
    same_on_every_variant(lambda: [kernel.ssim_losses(planes, 6.5, 58.5, last) for last in (False, True)])
