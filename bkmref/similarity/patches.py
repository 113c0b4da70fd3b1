"""Draws a picture's training and test patches (clause 7.3)."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bkmref.similarity.prepare import Samples
from bkmref.similarity.recipe import Recipe

Rows = NDArray[np.int16]


def draw(samples: Samples, recipe: Recipe, scale: int, start: int, stop: int) -> Rows:
    """Patches `start` to `stop` of the picture's list at one scale, which has its test patches first."""
    reach = (recipe.patch - 1) * scale + 1
    windows = sliding_window_view(
        _blur(samples, recipe.patch, scale), (recipe.frames, reach, reach), (0, 1, 2)
    )
    windows = np.moveaxis(windows[..., ::scale, ::scale], 3, -1)
    grid = windows.shape[:3]
    places = _places(grid[0] * grid[1] * grid[2], recipe.test_patches + recipe.training_patches, recipe.seed)
    rows = windows[np.unravel_index(places[start:stop], grid)].reshape(stop - start, -1)
    patches = rows * np.int16(recipe.level)
    if recipe.name == "fast":
        mean = (rows.sum(axis=1, dtype=np.int32) * recipe.level + recipe.length // 2) // recipe.length
        patches += (32 * recipe.level - mean).astype(np.int16)[:, None]
    return patches


def _blur(samples: Samples, patch: int, scale: int) -> Samples:
    """At scale 2, the mean of every 2x2 square, after mirroring a picture that is too small for a patch."""
    if scale == 1:
        return samples
    below, right = (max(0, 2 * patch - side) for side in samples.shape[1:3])
    if below or right:
        samples = np.pad(samples, [(0, 0), (0, below), (0, right), (0, 0)], mode="symmetric")
    columns = np.add(samples[:, :-1], samples[:, 1:], dtype=np.uint16)
    return ((columns[:, :, :-1] + columns[:, :, 1:] + 2) >> 2).astype(np.uint8)


@lru_cache(32)
def _places(positions: int, count: int, seed: int) -> NDArray[np.int64]:
    """One position from each of `count` equal stretches, shuffled. None repeats if there are enough."""
    edges = np.arange(count + 1) * positions // count
    offsets, keys = random_numbers(seed, 2 * count).reshape(count, 2).T
    places = edges[:-1] + (offsets % np.diff(edges).clip(1).astype(np.uint64)).astype(np.int64)
    return places[keys.argsort()]  # no two keys are equal, so every sorting method agrees


def random_numbers(seed: int, count: int) -> NDArray[np.uint64]:
    """The first outputs of SplitMix64."""
    mixed = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    mixed = (mixed ^ mixed >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> 27) * np.uint64(0x94D049BB133111EB)
    return mixed ^ mixed >> 31
