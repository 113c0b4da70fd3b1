import numpy as np
import pytest
from support import picture

from bkmref.window import Window, average


def test_a_reduced_window_covers_the_original():
    assert Window(3, 8, 9, 15).reduced(4) == (0, 2, 3, 4)
    assert Window(0, 2, 3, 4).enlarged(4, 10, 99) == (0, 8, 10, 16)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("factor", [2, 8, 64])
def test_each_sample_is_the_rounded_mean_of_its_square(factor, dtype):
    pixels = picture(21, 19, 3, dtype)
    means = [
        [pixels[top : top + factor, left : left + factor].mean((0, 1)) for left in range(0, 19, factor)]
        for top in range(0, 21, factor)
    ]
    np.testing.assert_array_equal(average(pixels, factor), np.rint(means))


def test_a_hidden_colour_does_not_bleed():
    assert average(np.uint8([[[200, 255], [0, 0]]]), 2).tolist() == [[[200, 128]]]


def test_an_opaque_square_does_not_depend_on_transparency_elsewhere():
    pixels = np.uint8([[[2, 255], [3, 255], [9, 0], [9, 0]]])
    assert average(pixels, 2)[0, 0].tolist() == average(pixels[:, :2], 2)[0, 0].tolist() == [2, 255]
