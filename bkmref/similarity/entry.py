"""What a collection keeps of each picture: enough to score it exactly, and a sketch to shortlist it by."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bkmref import images
from bkmref.similarity.model import Floats, Model, learn_samples, snr_at_scale
from bkmref.similarity.patches import Rows
from bkmref.similarity.prepare import Samples, mean_colour, prepare, resize, shape_of_area, with_channels
from bkmref.similarity.recipe import Recipe

SKETCH_SHARE = 16  # a sketch has one of this many test patches


@dataclass(frozen=True)
class Sketch:
    """One scale of a model, with few of its test patches."""

    patches: Rows
    dictionary: Rows
    own_snr: float


@dataclass(frozen=True)
class Entry:
    samples: Samples
    colour: Floats
    model: Model
    sketches: list[Sketch]


def content(picture: Any) -> Any:
    """What a worker on another machine needs: for a path, its file's bytes or the error of reading them."""
    try:
        return Path(picture).read_bytes() if isinstance(picture, str | os.PathLike) else picture
    except OSError as error:
        return error


def learn_entry(picture: Any, recipe: Recipe) -> Entry:
    """From pixels, or from a file's `content`."""
    if isinstance(picture, OSError):
        raise picture
    prepared = prepare(images.read(picture).pixels if isinstance(picture, bytes) else picture, recipe)
    samples = with_channels(prepared, recipe.channels)
    model = learn_samples(samples, recipe)
    sketches = [_sketch(*scale, recipe) for scale in zip(model.patches, model.dictionaries, strict=True)]
    return Entry(samples, mean_colour(prepared), model, sketches)


def at_area(entry: Entry, area: int, recipe: Recipe) -> Entry:
    """The same picture, learnt again with about that many pixels."""
    _, height, width, _ = entry.samples.shape
    pixels = resize(entry.samples[0], *shape_of_area(height, width, area, recipe.patch))
    return replace(learn_entry(pixels if recipe.colour else pixels[..., 0], recipe), colour=entry.colour)


def sketch_size(recipe: Recipe) -> int:
    return -(-recipe.test_patches // SKETCH_SHARE)


def _sketch(patches: Rows, dictionary: Rows, recipe: Recipe) -> Sketch:
    """Patches evenly spaced by energy stand for the rest better than as many drawn at random."""
    size = sketch_size(recipe)
    by_energy = np.einsum("ij,ij->i", patches, patches, dtype=np.int64).argsort(kind="stable")
    few = patches[by_energy[(2 * np.arange(size) + 1) * len(patches) // (2 * size)]]
    return Sketch(few, dictionary, snr_at_scale(few[None], dictionary[None], recipe).item())
