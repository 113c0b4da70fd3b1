import numpy as np
import pytest
from support import picture, same_on_every_variant

from bkmref import InvalidFileError
from bkmref.fields import Reader
from bkmref.lossless import decoder, encoder

SHAPES = [(1, 1, 1), (1, 40, 3), (37, 1, 3), (9, 2, 1), (5, 3, 3), (21, 45, 3), (70, 141, 1)]


def decode(data, like):
    """The tile, or None if it is refused. It is decoded into the middle of a larger array."""
    frame = np.zeros(np.add(like.shape, (2, 2, 0)), like.dtype)
    tile = frame[1:-1, 1:-1]
    try:
        decoder.decode_tile(Reader(data), tile)
    except InvalidFileError:
        return None
    assert np.count_nonzero(frame) == np.count_nonzero(tile)
    return tile


def mixed_tile(rng, shape, dtype):
    """Shading with specks, a flat corner, and a part that repeats another."""
    tile = picture(*shape, dtype).reshape(shape)
    rows, columns = shape[0] // 2, shape[1] // 2
    tile[:rows, columns:] = tile[0, 0]
    tile[rng.random(shape) < 0.02] = np.iinfo(dtype).max
    tile[shape[0] - rows :, shape[1] - columns :] = tile[:rows, :columns]
    return tile


def random_weights(rng, planes, limit):
    return rng.integers(-limit, limit, (planes, 6 * planes)).astype(np.int8)


def check_round_trip(tile, encode):
    data = same_on_every_variant(encode)
    np.testing.assert_equal(same_on_every_variant(lambda: decode(data, tile)), tile)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("limit", [8, 128])
@pytest.mark.parametrize("shape", SHAPES)
def test_linear_tiles_match_numpy(shape, limit, dtype):
    rng = np.random.default_rng([*shape, limit, dtype().itemsize])
    tile, weights = mixed_tile(rng, shape, dtype), random_weights(rng, shape[2], limit)
    states = 64 if shape[0] > 64 and limit == 8 else int(rng.choice([1, 3, 8, 17]))
    check_round_trip(tile, lambda: encoder.linear_tile(tile, weights, states))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", SHAPES)
def test_drawn_tiles_match_numpy(shape, dtype):
    tile = mixed_tile(np.random.default_rng(shape), shape, dtype)
    check_round_trip(tile, lambda: encoder.drawn_tile(tile))


def test_a_calm_area_longer_than_one_count():
    tile = np.full((230, 300, 1), 7, np.uint8)
    tile[-1, -2] = 9
    check_round_trip(tile, lambda: encoder.drawn_tile(tile))


@pytest.mark.parametrize("linear", [True, False])
def test_damaged_tiles_get_the_same_verdict(linear):
    rng = np.random.default_rng(1)
    tile = mixed_tile(rng, (8, 11, 3), np.uint8)
    data = encoder.linear_tile(tile, random_weights(rng, 3, 128), 5) if linear else encoder.drawn_tile(tile)
    for damaged in (data[:-1], data[:-2], data[:-50], data + b"\0", data + b"\0\0"):
        assert same_on_every_variant(lambda damaged=damaged: decode(damaged, tile)) is None
    for place in rng.integers(1, len(data), 30):
        flipped = bytearray(data)
        flipped[place] ^= 1 << rng.integers(8)
        same_on_every_variant(lambda flipped=flipped: decode(flipped, tile))
