"""Every instruction set must give what numpy gives. Whole files reach each kernel with real arguments."""

import numpy as np
import pytest
from support import picture, random_layered_file, same_on_every_variant

import bkmref
from bkmref import codec
from bkmref.kernels import layered as kernel


@pytest.mark.parametrize("seed", range(12))
def test_encoding_and_decoding(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, [50, 150])[:: rng.choice([1, -1])]
    pixels = picture(height, width, (3, 1)[seed % 3 == 2], (np.uint8, np.uint16)[seed % 4 == 3], seed)
    settings = {
        "quality": int(rng.integers(101)),
        "effort": (1, 2, 4, 5)[seed % 4],
        "tune": ("balanced", "psnr", "ssim")[seed // 4],
    }
    data = same_on_every_variant(lambda: bkmref.encode(pixels, **settings))
    same_on_every_variant(lambda: bkmref.decode(data))


@pytest.mark.parametrize("quality", [0, 100])
def test_encoding_the_largest_contrasts(quality):
    pixels = np.random.default_rng(quality).integers(2, size=(24, 40, 3), dtype=np.uint8) * np.uint8(255)
    pixels[:, 20:] = pixels[:1, :1]
    same_on_every_variant(lambda: bkmref.encode(pixels, quality=quality, effort=2))


def test_encoding_across_tiles():
    pixels = picture(264, 520, 1)
    same_on_every_variant(lambda: bkmref.encode(pixels, quality=40, effort=2))


@pytest.mark.parametrize("seed", range(10))
def test_streams_that_no_encoder_would_write(seed):
    data = same_on_every_variant(lambda: random_layered_file(seed))
    height, width = same_on_every_variant(lambda: bkmref.decode(data)).shape[:2]
    same_on_every_variant(
        lambda: bkmref.decode(data, crop=(width // 3, height // 2, width, height), reduce=2)
    )


def test_padded_pixels():
    data = bkmref.encode(picture(9, 45))
    padded = same_on_every_variant(lambda: codec.decode_pixels(data, None, 1, 2**28, 1, padded=True))
    np.testing.assert_array_equal(padded, np.insert(bkmref.decode(data), 3, 255, 2))


def test_training():
    same_on_every_variant(lambda: training_sums(picture(20, 36)))


def training_sums(pixels):
    rng = np.random.default_rng(0)
    error = pixels[..., 0].astype(np.int16) - 128
    counts = rng.integers(4, size=(4, 8), dtype=np.uint8)
    slots = np.stack([rng.integers(16, size=(24, 4, 8)), rng.choice([-9, -1, 1, 2], (24, 4, 8))], -1).astype(
        np.int16
    )
    sums, weights = np.zeros((16, 64), np.int64), np.zeros(16, np.int64)
    kernel.sum_shapes(error, counts, slots, 77, sums, weights)
    assert sums.any()
    return sums, weights
