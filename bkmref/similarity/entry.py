"""What a collection keeps of each picture: enough to score it exactly, and a sketch to shortlist it by."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bkmref import images
from bkmref.kernels import ssnr as kernel
from bkmref.similarity.model import Floats, Model, learn_samples, snr_at_scale
from bkmref.similarity.patches import Rows
from bkmref.similarity.prepare import Samples, mean_colour, prepare, resize, shape_of_area, with_channels
from bkmref.similarity.recipe import Recipe

OUTLINE = 0  # the kind of sketch that a search reads of every picture. The other kinds are the scales


@dataclass(frozen=True)
class Sketch:
    """One scale of a model, with few of its test patches. The outline has few of its atoms too."""

    patches: Rows
    dictionary: Rows
    own_snr: float


@dataclass(frozen=True)
class Entry:
    samples: Samples
    colour: Floats
    model: Model
    sketches: list[Sketch]
    """The outline, and then one for each scale."""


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
    sketches = [_sketch(model, kind, recipe) for kind in (OUTLINE, *recipe.scales)]
    return Entry(samples, mean_colour(prepared), model, sketches)


def at_area(entry: Entry, area: int, recipe: Recipe) -> Entry:
    """The same picture, learnt again with about that many pixels."""
    _, height, width, _ = entry.samples.shape
    pixels = resize(entry.samples[0], *shape_of_area(height, width, area, recipe.patch))
    return replace(learn_entry(pixels if recipe.colour else pixels[..., 0], recipe), colour=entry.colour)


def sketch_size(kind: int, recipe: Recipe) -> tuple[int, int]:
    """Its patches and its atoms."""
    if kind == OUTLINE:
        return -(-recipe.test_patches // 32), max(recipe.sparsity, recipe.atoms // 2)
    return -(-recipe.test_patches // 16), recipe.atoms


def _sketch(model: Model, kind: int, recipe: Recipe) -> Sketch:
    """The outline is of the coarsest scale, which tells the most."""
    scale = -1 if kind == OUTLINE else kind - 1
    patches, dictionary = model.patches[scale], model.dictionaries[scale]
    count, atoms = sketch_size(kind, recipe)
    if kind == OUTLINE:
        uses = np.bincount(kernel.pursue(patches, dictionary, 1)[0][:, 0], minlength=len(dictionary))
        dictionary = dictionary[(-uses).argsort(kind="stable")[:atoms]]
    # Patches evenly spaced by energy stand for the rest better than as many drawn at random.
    by_energy = np.einsum("ij,ij->i", patches, patches, dtype=np.int64).argsort(kind="stable")
    few = patches[by_energy[(2 * np.arange(count) + 1) * len(patches) // (2 * count)]]
    return Sketch(few, dictionary, snr_at_scale(few[None], dictionary[None], recipe).item())
