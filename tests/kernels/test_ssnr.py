import numpy as np
import pytest
from support import same_on_every_variant

from bkmref.kernels import ssnr as kernel
from bkmref.kernels.reference.ssnr import normalise

# (count, length, atoms, sparsity): both recipes' unrolled sizes, then ragged and extreme ones.
SIZES = [
    (203, 64, 128, 8),
    (203, 64, 128, 1),
    (50, 25, 37, 5),
    (9, 4, 1, 1),
    (21, 1024, 70, 3),
    (40, 48, 257, 32),
]


def patches_of(kind, count, length):
    rng = np.random.default_rng(count + length)
    peak = min(32767, int(67000 / length**0.5))
    if kind == "noise":
        return rng.integers(-peak, peak, (count, length), np.int16)
    if kind == "saturated":
        return rng.choice(np.int16([-peak, peak]), (count, length))
    if kind == "nearly flat":
        return (peak - rng.integers(0, 60, (count, length))).astype(np.int16)
    return rng.integers(-peak, peak, (3, length), np.int16)[rng.integers(3, size=count)] * np.int16(
        rng.integers(2, size=(count, 1))
    )


@pytest.mark.parametrize("kind", ["noise", "saturated", "nearly flat", "repeats and zeros"])
@pytest.mark.parametrize(("count", "length", "atoms", "sparsity"), SIZES)
def test_every_kernel_matches_numpy(kind, count, length, atoms, sparsity):
    patches, starts = np.split(patches_of(kind, count + atoms, length), [count])
    dictionary = np.zeros_like(starts)
    dictionary[starts.any(axis=1)] = normalise(starts[starts.any(axis=1)].astype(float))

    def run():
        code = kernel.pursue(patches, dictionary, sparsity)
        updated = kernel.update_atoms(patches, dictionary, *code[:2])
        sets, both = np.stack([patches, patches[::-1] // 2]), np.stack([dictionary, updated])
        sums = [kernel.sum_errors(sets, both, sparsity, pooled, 21845) for pooled in (False, True)]
        return *code, updated, sums, [kernel.sum_energies(sets, pooled, 21845) for pooled in (False, True)]

    chosen, weights, errors, *_ = same_on_every_variant(run)
    assert chosen.max() < atoms
    assert np.isfinite(weights).all()
    assert (errors >= 0).all()


@pytest.mark.parametrize(("length", "level"), [(64, 64), (64, 32), (75, 56), (1024, 16)])
@pytest.mark.parametrize("centred", [False, True])
def test_cut_patches_matches_numpy(length, level, centred):
    rng = np.random.default_rng(length)
    samples = np.concatenate([rng.integers(256, size=3000), np.full(3000, 255)]).astype(np.uint8)
    starts, offsets = rng.integers(4000, size=50), rng.integers(2000, size=length)
    same_on_every_variant(lambda: kernel.cut_patches(samples, starts, offsets, level, centred))


def test_wild_weights_saturate_alike():
    patches = patches_of("saturated", 60, 16)
    dictionary = normalise(np.eye(16) + 0.01)
    rng = np.random.default_rng(0)
    chosen = rng.random((60, 16)).argsort()[:, :12].astype(np.int32)
    weights = rng.normal(0, 20, chosen.shape).astype(np.float32)
    updated = same_on_every_variant(lambda: kernel.update_atoms(patches, dictionary, chosen, weights))
    assert np.allclose(np.linalg.norm(updated, axis=1), 16384, atol=3)


def test_an_unused_atom_stays_and_the_lowest_wins_a_tie(variant):
    dictionary = normalise(np.array([[0.0, 0, 1, 0], [1, 1, 0, 0], [1, 1, 0, 0]]))
    patches = np.int16([[900, 1000, 0, 0]])
    chosen, weights, _ = kernel.pursue(patches, dictionary, 1)
    updated = kernel.update_atoms(patches, dictionary, chosen, weights)
    assert chosen.tolist() == [[1]]
    assert (updated == dictionary).all(axis=1).tolist() == [True, False, True]
