import numpy as np
import pytest
from support import same_on_every_variant

import bkmref
from bkmref.classic import stages
from bkmref.classic.encoder import cut
from bkmref.classic.layout import MEANS, RESIDUALS
from bkmref.fields import Reader
from bkmref.kernels import classic as kernel


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    ("shape", "block"), [((9, 700, 3), (4, 5)), ((70, 33, 1), (32, 32)), ((3, 2, 3), (1, 2))]
)
def test_blocks(shape, block, dtype):
    rng, peak = np.random.default_rng(0), np.iinfo(dtype).max
    pixels = rng.integers(0, peak + 1, shape).astype(dtype)
    means, residuals = same_on_every_variant(lambda: cut(pixels, *block))
    centres = residuals.astype(np.int32).reshape(-1, *block, shape[2])
    labels = np.arange(len(centres), dtype=np.int32).reshape(means.shape[:2])
    joined = same_on_every_variant(lambda: kernel.join_blocks(means, centres, labels))
    np.testing.assert_equal(joined[: shape[0], : shape[1]], pixels)
    saturated = same_on_every_variant(lambda: kernel.join_blocks(means, centres * 0 + peak, labels))
    assert saturated.min() == peak


def arrays_and_values(depth):
    rng = np.random.default_rng(depth)
    arrays = [
        stages.Array((5, 3, 2, 3), 2 << depth, RESIDUALS),
        stages.Array((9, 1, 1, 3), 1 << depth, MEANS),
        *(stages.Array((7, 11), limit, RESIDUALS) for limit in (2, 1, 50, 65536)),
        stages.Array((30, 1), 257, MEANS),
    ]
    values = [
        rng.integers(-a.limit, 2 * a.limit, a.shape).clip(0, a.limit - 1).astype(np.int32) for a in arrays
    ]
    return [*arrays, stages.Array((40, 50), 3, MEANS)], [*values, np.full((40, 50), 2, np.int32)]


@pytest.mark.parametrize("depth", [8, 16])
def test_mixing_round_trip_in_several_calls(depth, monkeypatch):
    arrays, values = arrays_and_values(depth)
    stream = stages.write_cm(arrays, values)
    monkeypatch.setattr(stages, "STEP", 17)
    assert same_on_every_variant(lambda: stages.write_cm(arrays, values)) == stream
    np.testing.assert_equal(same_on_every_variant(lambda: stages.read_cm(arrays, Reader(stream))), values)


def test_damaged_streams_get_the_same_refusal():
    arrays, values = (items[:5] for items in arrays_and_values(8))
    stream = stages.write_cm(arrays, values)

    def refusal(damaged):
        with pytest.raises(bkmref.InvalidFileError) as error:
            stages.read_cm(arrays, Reader(damaged))
        return str(error.value)

    flips = [stream[:at] + bytes([stream[at] ^ 1]) + stream[at + 1 :] for at in (0, 1, 40, len(stream) - 1)]
    for damaged in [*flips, b"", stream[:5], stream[:-1], stream + b"\0", b"\0" + b"\xff" * 99]:
        same_on_every_variant(lambda damaged=damaged: refusal(damaged))
