"""Draws a picture's training and test patches (clause 7.3)."""

from functools import lru_cache
from math import prod

import numpy as np
from numpy.typing import NDArray

from bkmref.kernels import ssnr as kernel
from bkmref.similarity.prepare import Samples
from bkmref.similarity.recipe import Recipe
from bkmref.splitmix import random_numbers

Rows = NDArray[np.int16]


def draw(samples: Samples, recipe: Recipe, scale: int, count: int) -> Rows:
    """The first `count` patches of the picture's list at one scale. Its test patches come first."""
    samples = _blur(samples, recipe.patch, scale)
    starts, offsets = _layout(samples.shape, recipe, scale)
    return kernel.cut_patches(samples.ravel(), starts[:count], offsets, recipe.level, recipe.centred)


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
def _layout(
    shape: tuple[int, ...], recipe: Recipe, scale: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Among the flattened samples: where each patch starts, and how far on each of its samples lies."""
    frames, height, width, channels = shape
    reach = (recipe.patch - 1) * scale
    grid = frames - recipe.frames + 1, height - reach, width - reach
    places = _places(prod(grid), recipe.test_patches + recipe.training_patches, recipe.seed)
    steps = np.arange(0, reach + 1, scale)
    within = np.ix_(np.arange(recipe.frames), steps, steps, np.arange(channels))
    starts = np.ravel_multi_index(np.unravel_index(places, grid), shape[:3]) * channels
    return starts, np.ravel_multi_index(within, shape).ravel()


def _places(positions: int, count: int, seed: int) -> NDArray[np.int64]:
    """One position from each of `count` equal stretches, shuffled. None repeats if there are enough."""
    edges = np.arange(count + 1) * positions // count
    offsets, keys = random_numbers(seed, 2 * count).reshape(count, 2).T
    places = edges[:-1] + (offsets % np.diff(edges).clip(1).astype(np.uint64)).astype(np.int64)
    return places[keys.argsort()]  # no two keys are equal, so every sorting method agrees
