from dataclasses import astuple

import numpy as np
import pytest
from support import picture

import bkmref
from bkmref.classic.encoder import cut
from bkmref.clustering import ALGORITHMS

BLOCKS = cut(picture(200, 200), 4, 4)[1]


def squared_distances(points, centres):
    return ((points[:, None] - centres) ** 2).sum(2)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_centres_are_means_and_the_objective_is_true(algorithm):
    result = bkmref.kmeans(BLOCKS, 20, algorithm=algorithm)
    assert result.converged
    np.testing.assert_allclose(
        result.centres, [BLOCKS[result.labels == j].mean(0) for j in range(20)], atol=1e-9
    )
    assert result.objective == pytest.approx(((BLOCKS - result.centres[result.labels]) ** 2).sum())


@pytest.mark.parametrize(
    ("points", "clusters"),
    [(BLOCKS, 8), (BLOCKS, 100), (BLOCKS[:300, :3] // 4, 12), (BLOCKS.astype(int) * 200, 30)],
)
def test_no_single_move_improves_hartigan_wong(points, clusters):
    result = bkmref.kmeans(points, clusters)
    assert result.converged
    counts, home = np.bincount(result.labels), (np.arange(len(points)), result.labels)
    distances = squared_distances(points, result.centres)
    costs = distances * counts / (counts + 1)
    costs[home] = np.inf
    savings = distances[home] * (counts / np.maximum(counts - 1, 1))[result.labels]
    assert (savings <= costs.min(1) * (1 + 1e-9)).all()


def test_hartigan_wong_improves_on_where_lloyd_stops():
    lloyd = bkmref.kmeans(BLOCKS, 100, algorithm="lloyd")
    assert bkmref.kmeans(BLOCKS, 100, start=lloyd.centres).objective < 0.999 * lloyd.objective


def test_lloyd_takes_the_textbook_steps():
    points = np.random.default_rng(0).integers(0, 60_000, (500, 4))
    centres = points[:6]
    for iterations in range(1, 5):
        labels = squared_distances(points, centres).argmin(1)
        centres = np.array([points[labels == j].mean(0) for j in range(6)])
        result = bkmref.kmeans(points, 6, algorithm="lloyd", start=points[:6], iterations=iterations)
        np.testing.assert_equal(result.labels, labels)
        assert (result.iterations, result.converged) == (iterations, False)


def test_plus_plus_draws_in_proportion_to_squared_distance():
    """From a first seed at 0, the point 3 is nine times as likely a second seed as the point -1."""
    points = np.array([[0]] * 2000 + [[-1], [3]])
    seconds = [
        bkmref.kmeans(points, 2, algorithm="lloyd", iterations=1, seed=s).centres[1, 0] for s in range(400)
    ]
    assert 340 < seconds.count(3) < 380


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("rows", [[[5, 5]], [[5, 5]] * 40, [[1, 2], [3, 4], [9, 0]], [[1, 2], [3, 4]] * 30])
def test_few_distinct_points_give_few_clusters(variant, algorithm, rows):
    result = bkmref.kmeans(rows, 10, algorithm=algorithm)
    assert sorted(result.centres.tolist()) == np.unique(rows, axis=0).tolist()
    assert result.objective == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_cluster_without_members_is_dropped(variant, algorithm):
    result = bkmref.kmeans([[0], [2], [10], [12]], 4, algorithm=algorithm, start=[[11], [99], [1], [1]])
    assert (result.centres.tolist(), result.labels.tolist()) == ([[11], [1]], [1, 1, 0, 0])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_threads_and_call_sizes_change_nothing(algorithm, monkeypatch):
    expected = astuple(bkmref.kmeans(BLOCKS, 70, algorithm=algorithm, threads=1))
    monkeypatch.setattr("bkmref.clustering.CALL_PRODUCTS", 2**21)
    np.testing.assert_equal(astuple(bkmref.kmeans(BLOCKS, 70, algorithm=algorithm, threads=3)), expected)


@pytest.mark.parametrize(
    ("dtype", "low"),
    [("i1", -128), ("i1", -128 + 120), ("u1", 240), (">u2", 65000), ("i8", -(10**12)), ("u8", 10**12)],
)
def test_any_integer_type_and_offset(dtype, low):
    points = np.asfortranarray(np.array([[low, low], [low + 1, low], [low + 14, low + 15]], dtype))
    assert sorted(bkmref.kmeans(points, 2).centres.tolist()) == [[low + 0.5, low], [low + 14, low + 15]]


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        ([[0.5]], {}, "integers"),
        ([1, 2], {}, "shape"),
        (np.zeros((0, 3), int), {}, "shape"),
        ([[0], [2**40]], {}, "differ by less"),
        ([[0] * 999, [2**22] * 999], {}, "too far apart"),
        ([[1]], {"start": [[1]]}, "start must be 2 centres"),
        ([[1]], {"start": [[1], [np.nan]]}, "finite"),
    ],
)
def test_bad_input(points, options, message):
    with pytest.raises(bkmref.Error, match=message):
        bkmref.kmeans(points, 2, **options)
