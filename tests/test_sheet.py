import numpy as np
import pytest
from support import picture

import bkmref
from bkmref import sheet
from bkmref.panels import MARGIN, RAMP, SIDE


def test_a_classic_sheet_shows_centres_and_labels():
    pixels = np.full((32, 64, 3), (10, 200, 90), np.uint8)
    pixels[:, 32::2], pixels[:, 33::2] = 40, 80
    drawn = sheet.draw(bkmref.encode_classic(pixels, block=4))
    centres, labels = drawn[:, : MARGIN + SIDE], drawn[:, 2 * MARGIN + SIDE : -MARGIN]
    shades = {tuple(colour) for colour in centres[::4, ::4].reshape(-1, 3).tolist()}
    assert shades == {(1, 1, 1), (128, 128, 128), (255, 255, 255), (10, 200, 90), (60, 60, 60)}
    assert labels[MARGIN, [0, 319, 320, -1]].tolist() == [list(RAMP[i]) for i in (0, 0, -1, -1)]
    assert labels[-MARGIN - 1, [319, 320]].tolist() == [[10, 200, 90], [60, 60, 60]]


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((1, 1, 1), {}),
        ((3, 5000, 2, np.uint16), {"region": 10}),
        ((70, 90, 3), {"region": 30, "mean_block": 2, "separate_channels": True}),
        ((700, 700, 1), {"block": 32, "clusters": 500}),
    ],
)
def test_any_classic_file_gives_a_sheet_of_modest_size(shape, options):
    drawn = sheet.draw(bkmref.encode_classic(picture(*shape), **options))
    assert (drawn.dtype, drawn.shape[2]) == (np.uint8, 3)
    assert max(drawn.shape) <= 9 * (SIDE + MARGIN) + MARGIN


def test_a_lossless_file_has_no_sheet():
    with pytest.raises(bkmref.Error, match="lossless file has no centres"):
        sheet.draw(bkmref.encode(picture(8, 8), lossless=True))
