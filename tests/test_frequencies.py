import numpy as np
import pytest

from bkmref.frequencies import normalise


@pytest.mark.parametrize("precision", [6, 12, 16])
def test_tables_are_full_and_keep_every_symbol(precision):
    rng = np.random.default_rng(precision)
    counts = rng.integers(0, 2**34, (5, 4, 64)) >> rng.integers(0, 40, (5, 4, 64))
    frequencies = normalise(counts, precision)
    assert (frequencies.sum(-1) == 2**precision).all()
    np.testing.assert_equal(frequencies > 0, counts > 0)


def test_the_first_of_the_commonest_gets_the_remainder():
    assert normalise([1, 0, 5, 5], 4).tolist() == [2, 0, 8, 6]
