import numpy as np
import pytest
from support import picture, same_on_every_variant

import bkmref
from bkmref.similarity import ksvd, omp


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def rebuilt(code, dictionary):
    return np.einsum("ij,ijk->ik", code.weights, dictionary[code.atoms])


def sparse_signals(rng, dictionary, count, sparsity):
    atoms = rng.random((count, len(dictionary))).argsort()[:, :sparsity]
    weights = rng.uniform(1, 2, atoms.shape) * rng.choice([-1, 1], atoms.shape)
    return np.einsum("ij,ijk->ik", weights, dictionary[atoms]), atoms


def test_omp_finds_the_atoms_at_any_scale_of_signal_and_atom():
    rng = np.random.default_rng(0)
    dictionary = unit(rng.normal(size=(90, 201)))
    signals, atoms = sparse_signals(rng, dictionary, 50, 3)
    signals *= 10.0 ** rng.integers(-20, 20, (50, 1))
    dictionary *= 10.0 ** rng.integers(-5, 5, (90, 1))
    code = omp(signals, dictionary, 3)
    assert (np.sort(code.atoms) == np.sort(atoms)).all()
    misses = np.linalg.norm(signals - rebuilt(code, dictionary), axis=1)
    assert (misses < 2e-3 * np.linalg.norm(signals, axis=1)).all()


@pytest.mark.parametrize("sparsity", [1, 8])
def test_omp_agrees_with_scikit_learn(sparsity):
    linear_model = pytest.importorskip("sklearn.linear_model")
    windows = np.lib.stride_tricks.sliding_window_view(picture(100, 100, 1, seed=1), (8, 8)).reshape(-1, 64)
    training, signals = np.split(np.random.default_rng(0).permutation(windows)[:2000].astype(float), 2)
    dictionary = unit(ksvd(training, 128, sparsity, 3))
    weights = linear_model.orthogonal_mp(dictionary.T, signals.T, n_nonzero_coefs=sparsity, precompute=True)
    theirs = np.square(signals - weights.T @ dictionary).sum()
    code = omp(signals, dictionary, sparsity)
    for ours in (np.square(signals - rebuilt(code, dictionary)).sum(), code.errors.sum()):
        assert abs(10 * np.log10(ours / theirs)) < 0.01


def test_ksvd_recovers_the_dictionary_that_made_the_signals():
    rng = np.random.default_rng(1)
    truth = unit(rng.normal(size=(30, 20)))
    signals, _ = sparse_signals(rng, truth, 1500, 2)
    recovered = [(abs(truth @ ksvd(signals, 36, 2, rounds).T).max(axis=1) > 0.99).sum() for rounds in (0, 40)]
    assert recovered[0] == 0
    assert recovered[1] >= 27


def test_results_do_not_depend_on_backend_or_threads():
    signals = np.random.default_rng(2).normal(size=(2500, 15)).astype(np.float32)
    dictionary = same_on_every_variant(lambda: ksvd(signals, 20, 3, 2, threads=1))
    code = same_on_every_variant(lambda: tuple(omp(signals, dictionary, 3, threads=1)))
    np.testing.assert_equal(ksvd(signals, 20, 3, 2, threads=3), dictionary)
    np.testing.assert_equal(
        tuple(omp(signals[::-1].astype(">f4"), dictionary, 3, threads=3))[2][::-1], code[2]
    )


def test_too_few_distinct_signals_leave_atoms_of_zeros(variant):
    signals = np.tile([[3, 4, 0], [0, 0, 0], [0, 0, -2]], (10, 1))
    dictionary = ksvd(signals, 4, 3)
    assert np.allclose(dictionary, [[0.6, 0.8, 0], [0, 0, -1], [0, 0, 0], [0, 0, 0]], atol=1e-4)
    assert np.allclose(rebuilt(omp(signals, dictionary, 3), dictionary), signals, atol=1e-3)
    assert not ksvd(np.zeros((5, 3)), 2, 1).any()


@pytest.mark.parametrize(
    ("signals", "dictionary", "sparsity", "message"),
    [
        (np.ones((2, 4)), np.eye(4), 5, "sparsity 5 .* 4 atoms"),
        (np.ones((2, 3)), np.eye(4), 1, "3 samples, but atoms have 4"),
        (np.ones(4), np.eye(4), 1, "rows of real numbers"),
        ([[1, np.nan]], np.eye(2), 1, "NaN"),
        ([[1, 1]], [[-np.inf, 0]], 1, "infinity"),
        (np.ones((1, 1025)), np.ones((1, 1025)), 1, "1024"),
    ],
)
def test_bad_arguments(signals, dictionary, sparsity, message):
    with pytest.raises(bkmref.Error, match=message):
        omp(signals, dictionary, sparsity)
