from dataclasses import astuple

import numpy as np
import pytest
from support import same_on_every_variant

from bkmref.clustering import ALGORITHMS, kmeans


def cloud(count, dimensions, spread, seed):
    """Lengths vary widely, as those of residual blocks do, so that the bounds in C rule centres out."""
    rng = np.random.default_rng(seed)
    return (
        (rng.uniform(-1, 1, (count, dimensions)) * rng.random((count, 1)) ** 3 * spread).round().astype(int)
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    ("count", "dimensions", "clusters", "spread"),
    [
        (300, 1, 7, 255),
        (1100, 3, 450, 255),
        (300, 4, 2, 3),
        (400, 12, 230, 2),
        (500, 75, 90, 255),
        (60, 3072, 5, 255),
        (300, 3, 130, 65535),
        (250, 33, 70, 65535),
        (100, 5, 9, 2**21),
    ],
)
def test_every_variant_agrees(algorithm, count, dimensions, clusters, spread):
    points = cloud(count, dimensions, spread, count + clusters)
    same_on_every_variant(lambda: astuple(kmeans(points, clusters, algorithm=algorithm, seed=count)))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("dimensions", "peak"), [(1, 2047), (7, 2047), (500, 255), (3072, 65535)])
def test_opposite_corners_do_not_overflow(algorithm, dimensions, peak):
    points = np.outer([1, -1, 1, -1, 1], np.full(dimensions, peak))
    result = same_on_every_variant(lambda: astuple(kmeans(points, 2, algorithm=algorithm)))
    np.testing.assert_equal(result[0][result[1]], points)
