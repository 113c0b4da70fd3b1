import numpy as np
import pytest
from support import picture

import bkmref
from bkmref.study import codecs
from bkmref.study.codecs import Setting


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", ["bkm", "classic", *codecs.PEERS])
def test_levels_rise_and_grey_stays_grey(name, channels):
    if not (codec := codecs.installed().get(name)):
        pytest.skip(f"{name} is not installed")
    pixels = picture(64, 64, channels)
    levels = *codec.lower[::-1], *codec.levels, *codec.higher
    routes = [codec, codecs.quickest(codec)] if name in ("jpeg", "webp", "avif") else [codec]
    for route in routes:
        worst, best = (route.round_trip(pixels, Setting(levels[end], codec.blocks[0])) for end in (0, -1))
        assert len(worst[0]) < len(best[0])
        assert bkmref.psnr(pixels, worst[1]) < bkmref.psnr(pixels, best[1]) > 30


def test_another_way_to_save_a_picture_changes_nothing():
    grey = picture(9, 9, 1)
    opaque = np.dstack([grey, grey, grey, np.full_like(grey, 255)])
    for saved in (opaque, opaque.astype(np.uint16) * 257, opaque[..., 2:]):
        np.testing.assert_equal(codecs.comparable(saved), (grey, []))


def test_a_12_bit_scan_keeps_its_contrast_and_transparency_turns_white():
    scan = np.array([[0, 2048, 4095]], np.uint16)
    np.testing.assert_equal(codecs.comparable(scan), ([[0, 128, 255]], ["scaled from 12 bits to 8"]))
    veiled = np.array([[[9, 0], [9, 255], [55, 102]]], np.uint8)
    np.testing.assert_equal(codecs.comparable(veiled), ([[255, 9, 175]], ["laid on white"]))
