"""Parts that are written by hand from chapter 6, and that the encoder would not write."""

import numpy as np
import pytest

import bkmref
from bkmref import container

ONLY_TOKEN_0, ONLY_TOKEN_2, END_STATE = "0101", "03000001", "00000100"


def decode(body, width=3, height=2, channels=1):
    header = container.Header("lossless", width, height, channels, 8)
    return bkmref.decode(container.write(header, {"colour": bytes.fromhex(body)}))


def one_tile(tile):
    return f"01 03 02 00 {len(bytes.fromhex(tile)):02x} {tile}"


def test_levels_map_values_and_the_last_serves_those_beyond():
    pixels = decode("01 03 02 02 0b01 0502 07 01 000102 03ff00", channels=3)
    np.testing.assert_equal(pixels, np.dstack([[[10, 15, 20], [20, 20, 10]]] * 3))


def test_a_linear_tile_takes_missing_neighbours_from_their_waves(variant):
    # With no weights each value is N - 1. In the top row, N is the pixel two to the left, or else 0.
    pixels = decode(one_tile(f"02 01 0000000000 01000000 {ONLY_TOKEN_2} {END_STATE}"))
    assert pixels.tolist() == [[255, 255, 254], [254, 254, 253]]


def test_a_drawn_tile_reads_any_source_above_3_as_new(variant):
    # Every calm count is 0, every source 5, and every value 1 above its prediction.
    tables = f"01000080 01000000 {ONLY_TOKEN_2} {ONLY_TOKEN_0} 06000000000001"
    assert decode(one_tile(f"03 {tables} {END_STATE}")).tolist() == [[1, 2, 3], [2, 3, 4]]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("03 03 02 00 02 0007", "planes is 3"),
        ("01 02 02 00 02 02 0007 0007", "tile_width is 2"),
        ("01 03 03 00 02 0007", "tile_height is 3"),
        ("01 03 02 01 0001 02 0007", "level_step is 0"),
        ("01 03 02 01 0100 02 0007", "level_count is 0"),
        ("01 03 02 01 810102 02 0007", "a level is 257"),
        ("01 03 02 00 03 0007", "within a tile"),
        ("01 03 02 00 02 0007 00", "part goes on"),
        (one_tile(""), "within mode"),
        (one_tile("04 07"), "mode is 4"),
        (one_tile("00 0707"), "tile goes on"),
        (one_tile("01 0707"), "within values"),
        (one_tile("02 00"), "states is 0"),
        (one_tile("02 41"), "states is 65"),
        (one_tile("03 01000000 02000000"), "context 0"),
        (one_tile("03 01000000 01000000 00"), "token_count is 0"),
        (one_tile("03 01000000 01000000 41"), "token_count is 65"),
        (one_tile("03 01000000 01000000 020100"), "shares is 0"),
        (one_tile("03 01000000 01000000 0101 0101 01000100"), "clause 3.1"),
        (one_tile("02 01 0000000000 01000000 0101 ffff0000"), "clause 3.1"),
    ],
)
def test_each_fault_is_named(body, message):
    with pytest.raises(bkmref.InvalidFileError, match=message):
        decode(body)


def test_a_tile_has_at_most_a_mebipixel():
    with pytest.raises(bkmref.InvalidFileError, match=r"tile_width \* tile_height"):
        decode("01 8008 8108 00 02 0007", 1024, 1025)
