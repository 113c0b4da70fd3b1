import numpy as np
import pytest
from support import picture, same_on_every_variant

from bkmref.fields import Reader
from bkmref.kernels import lossless as kernel
from bkmref.lossless import encoder, syntax
from bkmref.lossless.constants import LINEAR, MODES

PREDICTED = range(LINEAR, len(MODES))
SHAPES = [(1, 1, 1), (1, 40, 3), (37, 1, 3), (9, 2, 1), (5, 3, 3), (21, 45, 3), (70, 141, 1)]


def decode(data, like):
    """The tile, or None if its stream is refused. It is decoded into the middle of a larger array."""
    reader = Reader(data)
    mode = syntax.read_mode(reader)
    coding = syntax.read_coding(reader, mode, like.shape[2])
    frame = np.zeros(np.add(like.shape, (2, 2, 0)), like.dtype)
    tile = frame[1:-1, 1:-1]
    stream = reader.take("stream", reader.remaining)
    valid = kernel.decode_tile(stream, coding.states, mode, coding.weights, *coding.tables, tile)
    assert np.count_nonzero(frame) == np.count_nonzero(tile)
    return tile if valid else None


def random_weights(rng, planes, limit):
    weights = rng.integers(-limit, limit, (planes, 6 * planes)).astype(np.int8)
    weights[np.arange(6 * planes) >= 6 * np.arange(planes)[:, None] + 5] = 0
    return weights.reshape(planes, planes, 6)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("mode", PREDICTED)
@pytest.mark.parametrize("shape", SHAPES)
def test_tiles_match_numpy(shape, mode, dtype):
    rng = np.random.default_rng([*shape, mode, dtype().itemsize])
    tile = picture(*shape, dtype).reshape(shape)
    tile[rng.random(shape) < 0.05] = np.iinfo(dtype).max
    tile[shape[0] // 2 :, shape[1] // 2 :] = tile[: -(shape[0] // 2) or None, : -(shape[1] // 2) or None]
    weights = random_weights(rng, shape[2], rng.choice([8, 128]))
    states = 64 if shape[0] > 64 else int(rng.choice([1, 3, 8, 17]))
    data = same_on_every_variant(lambda: encoder.predicted_tile(tile, mode, weights, states))
    np.testing.assert_equal(same_on_every_variant(lambda: decode(data, tile)), tile)


@pytest.mark.parametrize("mode", PREDICTED)
def test_damaged_streams_get_the_same_verdict(mode):
    rng = np.random.default_rng(mode)
    tile = rng.integers(0, 256, (6, 11, 3), np.uint8)
    data = encoder.predicted_tile(tile, mode, random_weights(rng, 3, 128), 5)
    for damaged in (data[:-1], data[:-2], data[:-150], data + b"\0", data + b"\0\0"):
        assert same_on_every_variant(lambda damaged=damaged: decode(damaged, tile)) is None
    for place in rng.integers(len(data) - 190, len(data), 12):
        flipped = bytearray(data)
        flipped[place] ^= 1 << rng.integers(8)
        result = same_on_every_variant(lambda flipped=flipped: decode(flipped, tile))
        assert not np.array_equal(result, tile)
