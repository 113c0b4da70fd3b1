from itertools import permutations

import numpy as np
import pytest

from bkmref.similarity import tasks


def noisy_groups(groups, size, noise):
    labels = np.random.default_rng(0).permutation(groups * size) // size
    jitter = np.random.default_rng(1).normal(0, noise, (len(labels), len(labels)))
    return 0.8 + 0.1 * (labels == labels[:, None]) + jitter + jitter.T, labels


@pytest.mark.parametrize("seed", range(30))
def test_the_matching_is_the_best_of_all(seed):
    side = 1 + seed % 6
    gains = np.random.default_rng(seed).integers(2 + seed, size=(side, side))
    rows = tasks.best_matching(gains)
    assert sorted(rows) == list(range(side))
    assert gains[rows, range(side)].sum() == max(
        gains[each, range(side)].sum() for each in permutations(range(side))
    )


def test_accuracy_pairs_each_label_with_one_cluster():
    assert tasks.matched_accuracy([2, 2, 0, 0, 1], "aabbb") == 0.8
    assert tasks.matched_accuracy([0, 0, 0, 0], "abcc") == 0.5


def test_the_nearest_breaks_a_tied_vote():
    assert [tasks.vote(labels) for labels in ("cab", "abb", "baab")] == ["c", "b", "b"]


def test_spectral_clustering_finds_groups_and_numbers_them_in_order():
    matrix, labels = noisy_groups(12, 8, 0.01)
    clusters = tasks.spectral_clusters(tasks.spectral_embedding(matrix, 12))
    assert tasks.matched_accuracy(clusters, labels) == 1
    assert list(dict.fromkeys(clusters)) == list(range(12))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("count", "clusters"), [(1, 1), (5, 1), (5, 3), (5, 5)])
def test_equal_pictures_can_be_clustered(count, clusters):
    found = tasks.spectral_clusters(tasks.spectral_embedding(np.ones((count, count)), clusters))
    assert len(found) == count
    assert found.max() < clusters


def test_shared_neighbours_mend_noisy_scores():
    matrix, labels = noisy_groups(10, 10, 0.025)

    def precision(scores):
        return (labels[tasks.ranking(scores - 9 * np.eye(100))[:, :9]] == labels[:, None]).mean()

    reranked = tasks.rerank(matrix)
    assert np.allclose(reranked, reranked.T)
    assert precision(reranked) > precision(matrix) + 0.03
