import math

import numpy as np
import pytest
from support import picture, same_on_every_variant

import bkmref
from bkmref.metrics import SCALE_WEIGHTS, squared_error


def noisy(pixels, spread):
    noise = np.random.default_rng(0).normal(0, spread, pixels.shape)
    return (pixels + noise).clip(0, np.iinfo(pixels.dtype).max).astype(pixels.dtype)


def textbook_ms_ssim(a, b, peak):
    """One channel, straight from the paper's formulas, in float64."""
    taps = np.exp(-(np.arange(-5, 6) ** 2) / 4.5)
    taps /= taps.sum()

    def blur(plane):
        for axis in (0, 1):
            plane = np.lib.stride_tricks.sliding_window_view(plane, 11, axis) @ taps
        return plane

    def halve(plane):
        plane = np.pad(plane, [(0, side % 2) for side in plane.shape], "edge")
        return plane.reshape(len(plane) // 2, 2, -1, 2).mean((1, 3))

    a, b, result = a / peak, b / peak, 1
    for weight in SCALE_WEIGHTS:
        mean_a, mean_b = blur(a), blur(b)
        variances = blur(a * a + b * b) - mean_a**2 - mean_b**2
        term = (2 * (blur(a * b) - mean_a * mean_b) + 9e-4) / (variances + 9e-4)
        if weight == SCALE_WEIGHTS[-1]:
            term *= (2 * mean_a * mean_b + 1e-4) / (mean_a**2 + mean_b**2 + 1e-4)
        result *= term.mean() ** weight
        a, b = halve(a), halve(b)
    return result


@pytest.mark.parametrize(("channels", "dtype"), [(1, np.uint8), (3, np.uint16), (4, np.uint8)])
def test_psnr(variant, channels, dtype):
    a = picture(50, 70, channels, dtype)
    b = noisy(a, 9)
    error = int(((a.astype(np.int64) - b) ** 2).sum())
    assert squared_error(a, b) == squared_error(a[::-1], b.astype(b.dtype.newbyteorder())[::-1]) == error
    assert bkmref.psnr(a, b) == pytest.approx(10 * math.log10(np.iinfo(dtype).max ** 2 * a.size / error))
    assert bkmref.psnr(a, b, peak=100) == pytest.approx(bkmref.psnr(a, b, peak=10) + 20)


@pytest.mark.parametrize(("shape", "dtype"), [((161, 530, 3), np.uint8), ((403, 177, 2), np.uint16)])
def test_ms_ssim_follows_the_formulas(shape, dtype):
    peak = np.iinfo(dtype).max
    a = picture(*shape, dtype)
    b = noisy(a // 4 * 3, peak / 30)
    expected = np.mean([textbook_ms_ssim(a[..., c], b[..., c], peak) for c in range(shape[2])])
    assert same_on_every_variant(lambda: bkmref.ms_ssim(a, b)) == pytest.approx(expected, abs=1e-5)


def test_ms_ssim_agrees_with_pytorch_msssim():
    peer, torch = pytest.importorskip("pytorch_msssim"), pytest.importorskip("torch")
    a = picture(256, 320)
    b = noisy(a, 12)
    expected = peer.ms_ssim(*(torch.tensor(p).permute(2, 0, 1)[None].float() for p in (a, b)), data_range=255)
    assert bkmref.ms_ssim(a, b) == pytest.approx(float(expected), abs=1e-4)


def test_equal_pictures():
    a = picture(40, 40)
    assert (bkmref.psnr(a, a), bkmref.ms_ssim(a, a)) == (math.inf, 1)


@pytest.mark.parametrize("size", [(1, 1), (1, 300), (10, 11), (11, 11), (21, 20), (160, 160)])
def test_ms_ssim_of_small_pictures(size):
    a = picture(*size)
    assert 0 < bkmref.ms_ssim(a, noisy(a, 30)) < bkmref.ms_ssim(a, noisy(a, 3)) < 1


def test_ms_ssim_of_an_inverted_picture_is_zero():
    a = np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8)
    assert bkmref.ms_ssim(a, 255 - a) == 0


@pytest.mark.parametrize("metric", [bkmref.psnr, bkmref.ms_ssim])
@pytest.mark.parametrize("other", [picture(8, 9), picture(9, 8, 1), picture(9, 8, 3, np.uint16)])
def test_unlike_pictures_are_refused(metric, other):
    with pytest.raises(bkmref.Error, match="8x9x3 uint8 and"):
        metric(picture(9, 8), other)
