import numpy as np
import pytest
from support import picture

from bkmref.similarity.prepare import prepare, resize
from bkmref.similarity.recipe import resolve


@pytest.mark.parametrize(
    ("old", "new"), [((9, 14), (8, 5)), ((30, 20), (10, 20)), ((600, 3), (2, 1)), ((5, 4), (12, 9))]
)
def test_resizing_is_the_mean_by_area(old, new):
    pixels = np.random.default_rng(0).integers(200, 256, (*old, 3), np.uint8)
    fine = pixels.repeat(new[0], axis=0).repeat(new[1], axis=1).reshape(new[0], old[0], new[1], old[1], 3)
    assert (resize(pixels, *new) == np.floor(fine.mean(axis=(1, 3)) + 0.5)).all()


@pytest.mark.parametrize(
    ("old", "new"), [((512, 768), (104, 156)), ((8, 60_000), (8, 11085)), ((99, 150),) * 2]
)
def test_size_keeps_the_shape_and_room_for_a_patch(old, new):
    assert prepare(np.zeros(old, np.uint8), resolve("fast", size=128)).shape[1:3] == new


def test_16_bits_are_spread_over_their_range_in_use():
    pixels = picture(20, 20, 1)
    pixels[0, :2] = 0, 255
    assert (prepare(3000 + 4 * pixels.astype(np.uint16), resolve("paper"))[0, ..., 0] == pixels).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_transparency_lies_on_mid_grey(dtype):
    pixels = np.full((8, 8, 2), np.iinfo(dtype).max, dtype)
    pixels[0, :2, 1] = 0, np.iinfo(dtype).max // 5
    assert prepare(pixels, resolve("paper"))[0, 0, :3, 0].tolist() == [128, 153, 255]
