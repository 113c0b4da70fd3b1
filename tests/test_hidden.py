import numpy as np
import pytest
from support import picture

import bkmref
from bkmref import hidden

same = np.testing.assert_array_equal


def cut_out(channels, dtype, height=50, width=61):
    pixels = picture(height, width, channels, dtype) | 1
    y, x = np.mgrid[:height, :width]
    pixels[x + y > (height + width) // 2] = [*range(7, 6 + channels), 0]
    return pixels


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [2, 4])
def test_a_cleared_background_comes_back_exactly_at_any_crop(channels, dtype):
    pixels = cut_out(channels, dtype)
    data = bkmref.encode_classic(pixels)
    back, background = bkmref.decode(data), pixels[..., -1] == 0
    same(back[background], pixels[background])
    same(bkmref.decode(data, crop=(20, 10, 60, 45)), back[10:45, 20:60])
    assert bkmref.info(data).parts["hidden"] == (channels - 1) * pixels.itemsize


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(50, 61), (1, 33), (33, 1), (1, 1)])
def test_the_filling_keeps_what_is_visible_and_stays_within_its_range(shape, dtype):
    pixels = cut_out(4, dtype, *shape)
    pixels[0, 0, :3] = np.iinfo(dtype).max
    filled, visible = hidden.continued(pixels), pixels[..., 3] > 0
    same(filled[visible], pixels[visible][:, :3], strict=True)
    assert (filled >= filled[visible].min(0)).all()


def test_a_picture_under_a_mask_is_kept():
    pixels = picture(40, 40, 4)
    pixels[:, 20:, 3] = 0
    assert hidden.tidied(pixels, {}) is pixels
    assert bkmref.psnr(bkmref.decode(bkmref.encode_classic(pixels, block=2)), pixels) > 35


def test_stray_hidden_pixels_are_cleared_unless_every_sample_was_promised():
    clean, stray = cut_out(4, np.uint8), cut_out(4, np.uint8)
    stray[-1, -1, :3] = 200
    same(hidden.tidied(stray, {"quality": 50}), clean)
    for settings in ({"lossless": True}, {"min_psnr": 30}):
        assert hidden.tidied(stray, settings)[-1, -1, 0] == 200
