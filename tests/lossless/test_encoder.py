import hashlib
import zlib

import numpy as np
import pytest
from support import picture, same_on_every_variant

import bkmref
from bkmref.lossless import encoder


def round_trip(pixels, **settings):
    data = bkmref.encode(pixels, lossless=True, **settings)
    np.testing.assert_array_equal(bkmref.decode(data), pixels, strict=True)
    return data


def modes(data):
    return set(bkmref.info(data).details["tiles"])


def soft_disc(side):
    y, x = np.mgrid[:side, :side] - side // 2
    return ((side * side // 9 - x * x - y * y) // 3).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("seed", range(16))
def test_any_small_picture_is_exact_and_the_same_on_every_variant(seed):
    rng = np.random.default_rng(seed)
    pixels = picture(*rng.integers(1, 50, 2), seed % 4 + 1, [np.uint8, np.uint16][seed // 4 % 2], seed)
    if seed >= 8:
        pixels &= np.iinfo(pixels.dtype).max // 8 * 7 + 1
    same_on_every_variant(lambda: round_trip(pixels))


def test_threads_and_crops_agree_across_tiles(monkeypatch):
    monkeypatch.setattr(encoder, "TILE_SIDE", 64)
    pixels = picture(130, 150, 4, np.uint16)
    data = round_trip(pixels, threads=1)
    assert sum(bkmref.info(data).details["tiles"].values()) == 9
    assert bkmref.encode(pixels, lossless=True, threads=5) == data
    for left, top, right, bottom in [(0, 0, 50, 44), (49, 43, 51, 45), (10, 20, 150, 129)]:
        crop = bkmref.decode(data, crop=(left, top, right, bottom), threads=2)
        np.testing.assert_equal(crop, pixels[top:bottom, left:right])


def test_flat_pictures_and_opaque_alpha_are_tiny():
    assert len(round_trip(np.full((1000, 1000, 4), (9, 8, 7, 255), np.uint8))) < 80


def test_a_soft_mask_is_smaller_than_deflated():
    mask = soft_disc(400)
    data = round_trip(mask)
    assert modes(data) == {"drawn"}
    assert len(data) < len(zlib.compress(mask.tobytes(), 9))


def test_repeated_glyphs_cost_less_than_the_first():
    line = np.full((16, 200, 3), 255, np.uint8)
    line[4:12] = np.random.default_rng(0).integers(0, 256, (8, 200, 1)) // [1, 2, 3]
    assert len(round_trip(np.tile(line, (8, 1, 1)))) < 3 * len(round_trip(line))


def test_wider_forms_of_a_picture_cost_no_more():
    grey = picture(150, 150, 1)
    size = len(round_trip(grey))
    assert len(round_trip(np.dstack([grey] * 3))) == size
    assert len(round_trip(grey * np.uint16(257))) < 1.02 * size
    assert len(round_trip(grey + np.uint16(1000))) < 1.02 * size


def test_one_odd_sample_is_kept():
    pixels = np.dstack([picture(150, 150, 1)] * 3) * np.uint16(257)
    pixels[77, 33, 2] += 1
    round_trip(pixels)


def test_noise_is_stored():
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    data = round_trip(noise)
    assert modes(data) == {"stored"}
    assert len(data) < noise.size + 32


@pytest.mark.parametrize("shape", [(1, 60000), (60000, 1)])
def test_strips_compress(shape):
    strip = picture(*shape, 1)
    assert len(round_trip(strip)) < 0.6 * strip.size


def test_the_bytes_are_the_same_on_every_machine():
    y, x, channel = np.mgrid[:60, :70, :3]
    pixels = (x * (channel + 1) + y * y // 40 + (x * 7 + y * 13 + x * y * channel) % 5).astype(np.uint8)
    data = round_trip(np.dstack([pixels, soft_disc(70)[:60]]))
    assert modes(data) == {"linear"}
    assert hashlib.sha256(data).hexdigest()[:16] == "22a81035bcb725db"


def test_a_photograph_is_a_fifth_smaller_than_its_png(data):
    path = data / "kodak" / "kodim01.png"
    pixels = np.asarray(pytest.importorskip("PIL.Image").open(path))
    assert len(round_trip(pixels)) < 0.8 * path.stat().st_size
