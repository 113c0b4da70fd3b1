import numpy as np
import pytest
from support import picture

import bkmref
from bkmref import images


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(("format", "channels"), [("pgm", 1), ("ppm", 3), ("pnm", 1), ("pam", 2), ("pam", 4)])
def test_what_is_written_is_read_back(format, channels, dtype):
    pixels = picture(5, 7, channels, dtype)
    np.testing.assert_array_equal(images.read(images.to_bytes(pixels, format)).pixels, pixels, strict=True)


@pytest.mark.parametrize(
    "data",
    [
        b"P5 3 1 255 \x00\x55\xff",
        b"P5\n# made by\r\n3 # wide\n1\n# deep 7\n255\n\x00\x55\xff\n",
        b"P5#\n3\t1\n255#here too\n\x00\x55\xff",
        b"P5 3 1 3\n\x00\x01\x03",
        b"P2 3 1 15\r\n0 5 # middle\r\n 15\r\n",
        b"P7\n# note\nHEIGHT 1\nWIDTH 3\nDEPTH 1\nMAXVAL 3\nENDHDR\n\x00\x01\x03",
    ],
)
def test_comments_maximums_and_ascii_give_the_same_picture(data):
    np.testing.assert_array_equal(images.read(data).pixels, np.uint8([[0, 85, 255]]), strict=True)


def test_samples_that_look_like_space_or_comments_are_samples():
    assert images.read(b"P5 3 1 255\n\n #").pixels.tolist() == [[10, 32, 35]]


@pytest.mark.parametrize("data", [b"P1 3 2\n101\n0 1 0", b"P4 3 2\n\xa0\x5f"])
def test_one_is_black_in_a_bitmap(data):
    assert images.read(data).pixels.tolist() == [[0, 255, 0], [255, 0, 255]]


def test_a_12_bit_file_keeps_every_level():
    pixels = images.read(b"P5 4096 1 4095\n" + np.arange(4096, dtype=">u2").tobytes()).pixels
    assert (pixels.dtype, pixels.min(), pixels.max(), len(np.unique(pixels))) == (np.uint16, 0, 65535, 4096)


def test_several_pictures_in_one_file_need_a_frame():
    data = b"P5 1 1 255\n\x07P5 2 1 255\n\x08\x09"
    with pytest.raises(bkmref.Error, match=r"2 frames.*--frame"):
        images.read(data)
    assert images.read(data, frame=1).pixels.tolist() == [[8, 9]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"P5 3 1", "header"),
        (b"P5 3 1 255\n\x00", "truncated"),
        (b"P2 3 1 255\n1 2", "truncated"),
        (b"P2 1 1 255\n", "truncated"),
        (b"P2 2 1 255\n1 -2", "not all numbers"),
        (b"P2 2 1 255\n1 256", "above its maximum"),
        (b"P2 1 1 255\n" + b"9" * 30, "above its maximum"),
        (b"P5 1 1 7\n\x08", "above its maximum"),
        (b"P5 0 1 255\n", "0x1"),
        (b"P5 1 1 70000\n\0\0", "70000"),
        (b"P6 20000 20000 255\n", "--max-pixels"),
        (b"P7\nWIDTH 1\nENDHDR\n", "HEIGHT"),
        (b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 255\nTUPLTYPE CMYK\nENDHDR\n1234", "CMYK"),
        (b"Pf\n1 1\n-1.0\n\0\0\0\0", "floating-point"),
        (b"", "empty"),
    ],
)
def test_a_bad_file_names_its_fault(data, message):
    with pytest.raises(bkmref.Error, match=message):
        images.read(data)
