"""What is learnt of a picture, and the score of two of them (clauses 7.6 and 7.7)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bkmref.kernels import ssnr as kernel
from bkmref.similarity import patches
from bkmref.similarity.patches import Rows
from bkmref.similarity.prepare import Samples, prepare, with_channels
from bkmref.similarity.recipe import Recipe
from bkmref.similarity.sparse import learn_dictionary

Floats = NDArray[np.float64]

EPSILON = 2.0**-20  # keeps the score of two black pictures at 1


@dataclass(frozen=True)
class Model:
    patches: Rows
    """(scales, test patches, length)."""
    dictionaries: Rows
    """(scales, atoms, length)."""
    own_snr: float
    """Of those patches under those dictionaries."""


def learn(picture: Any, recipe: Recipe) -> Model:
    return learn_samples(prepare(picture, recipe), recipe)


def learn_samples(samples: Samples, recipe: Recipe) -> Model:
    samples, split = with_channels(samples, recipe.channels), recipe.test_patches
    drawn = [patches.draw(samples, recipe, scale, split + recipe.training_patches) for scale in recipe.scales]
    tests = np.stack([rows[:split] for rows in drawn])
    dictionaries = np.stack(
        [learn_dictionary(rows[split:], recipe.atoms, recipe.sparsity, recipe.iterations) for rows in drawn]
    )
    return Model(tests, dictionaries, snr([tests], [dictionaries], recipe).item())


def snr(patch_sets: Sequence[Rows], dictionaries: Sequence[Rows], recipe: Recipe) -> Floats:
    """Clause 7.6. A row for each model's patches and a column for each model's dictionaries, in octaves."""
    total = np.zeros((len(patch_sets), len(dictionaries)))
    for scale in range(len(recipe.scales)):
        rows = np.array([scales[scale] for scales in patch_sets])
        total += snr_at_scale(rows, np.array([scales[scale] for scales in dictionaries]), recipe)
    return np.maximum(total, 0)


def snr_at_scale(patch_sets: Rows, dictionaries: Rows, recipe: Recipe) -> Floats:
    count = patch_sets.shape[1]
    signal = kernel.sum_energies(patch_sets, recipe.pooled, recipe.noise)[:, None]
    error = kernel.sum_errors(patch_sets, dictionaries, recipe.sparsity, recipe.pooled, recipe.noise)
    if recipe.pooled:
        return _log2((signal + count * recipe.noise) / (error + count * recipe.noise))
    return (signal - error) / (32768 * count)


def scores(rows: Sequence[Model], columns: Sequence[Model], recipe: Recipe) -> Floats:
    """Clause 7.7. The unclipped score of each pair."""
    forth = snr([model.patches for model in rows], [model.dictionaries for model in columns], recipe)
    back = forth
    if columns is not rows:
        back = snr([model.patches for model in columns], [model.dictionaries for model in rows], recipe)
    own = np.add.outer([model.own_snr for model in rows], [model.own_snr for model in columns])
    return (forth + back.T + EPSILON) / (own + EPSILON)


def _log2(values: Floats) -> Floats:
    """By a series, because the last bit of a library's logarithm varies between processors."""
    fraction, exponent = np.frexp(values)
    ratio = (2 * fraction - 1) / (2 * fraction + 1)
    square, series = ratio * ratio, np.zeros_like(values)
    for odd in range(35, 0, -2):
        series = series * square + 1 / odd
    return (exponent - 1) + ratio * series * 2.8853900817779268
