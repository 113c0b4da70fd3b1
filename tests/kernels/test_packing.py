import numpy as np

from bkmref.kernels import packing


def test_every_count_is_padded_and_nothing_else_is_written(variant):
    for count in range(70):
        samples = np.random.default_rng(count).integers(0, 255, (count, 3), np.uint8)
        padded = np.zeros((count + 16, 4), np.uint8)
        packing.pad_rgb(samples, padded[:count])
        np.testing.assert_array_equal(padded[:count], np.insert(samples, 3, 255, axis=1))
        assert not padded[count:].any()
