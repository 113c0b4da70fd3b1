"""SSNR's vectors: pictures drawn in integers, the dictionaries learnt of them, and their scores.

vectors.json lists cases. Each has a recipe with every setting of clause 7.1, and some inputs: the pictures of
a stack, and the SHA-256 of its test patches and of its dictionaries, both as i16 in the order scale, row,
sample. Some inputs name a file with those dictionaries too. `snr[a][b]` (clause 7.6) and `unclipped[a][b]`
(clause 7.7) are decimals that read back as exactly the right f64.
"""

import hashlib
import json
from dataclasses import asdict
from typing import Any

import numpy as np

from bkmref import images
from bkmref.arguments import Pixels
from bkmref.similarity import model
from bkmref.similarity.patches import Rows
from bkmref.similarity.recipe import resolve
from bkmref.splitmix import random_numbers

PLAIN = ["rings.pgm", "weave.pgm", "grain.pgm"]
AWKWARD = ["black.pgm", "white.pgm", "checks.pgm", "smallest.pgm", "deep.pgm", "veiled.pam", "hues.ppm"]
CLIPS = ["rings.pgm rings-1.pgm rings-2.pgm", "rings-2.pgm rings.pgm rings-1.pgm rings.pgm"]
SMALL = {"iterations": 2, "training_patches": 300, "test_patches": 100}

# Name: recipe, settings, inputs, and how many of those inputs have their dictionaries written out.
CASES: dict[str, tuple[str, dict[str, Any], list[str], int]] = {
    "paper": ("paper", {}, PLAIN, 3),
    "fast": ("fast", {}, PLAIN, 3),
    "paper-awkward": ("paper", SMALL, AWKWARD, 0),
    "fast-awkward": ("fast", SMALL, AWKWARD, 0),
    "odd-settings": (
        "paper",
        SMALL | {"patch": 5, "atoms": 37, "sparsity": 3, "seed": 2**53 - 1},
        PLAIN,
        1,
    ),
    "shrunk": ("fast", SMALL | {"size": 24, "sparsity": 2}, ["rings.pgm", "hues.ppm", "veiled.pam"], 0),
    "colour": ("fast", SMALL | {"colour": True}, ["hues.ppm", "veiled.pam", "rings.pgm"], 0),
    "frames": ("paper", SMALL | {"frames": 2, "patch": 4}, CLIPS, 1),
}


def vectors() -> dict[str, bytes]:
    """Each file's content, by its path under conformance/ssnr/."""
    pictures = _pictures()
    files = {name: images.to_bytes(pixels, name.split(".")[1]) for name, pixels in pictures.items()}
    cases = []
    for name, (recipe_name, settings, inputs, written) in CASES.items():
        recipe = resolve(recipe_name, **settings)
        models, records = [], []
        for number, names in enumerate(map(str.split, inputs)):
            stack = [pictures[each] for each in names]
            learnt = model.learn(stack if recipe.frames > 1 else stack[0], recipe)
            record = {
                "pictures": names,
                "test_patches_sha256": hashlib.sha256(_i16(learnt.patches)).hexdigest(),
                "dictionaries_sha256": hashlib.sha256(_i16(learnt.dictionaries)).hexdigest(),
            }
            if number < written:
                path = record["dictionaries"] = f"dictionaries/{name}-{number}.i16"
                files[path] = _i16(learnt.dictionaries)
            models.append(learnt)
            records.append(record)
        snr = model.snr([each.patches for each in models], [each.dictionaries for each in models], recipe)
        results = {"snr": snr.tolist(), "unclipped": model.scores(models, models, recipe).tolist()}
        cases.append({"name": name, "recipe": asdict(recipe), "inputs": records, **results})
    return files | {"vectors.json": (json.dumps(cases, indent=1) + "\n").encode()}


def _pictures() -> dict[str, Pixels]:
    y, x = np.mgrid[:88, :96]
    grain = (random_numbers(1, x.size) >> 56).astype(np.int64).reshape(x.shape)

    def rings(shift: int) -> Pixels:
        return _wave(((x - 30 - shift) ** 2 + (y - 50) ** 2) // 3) * 3 // 4 + grain // 16

    weave = (_wave(37 * x + 9 * y) + _wave(5 * x - 61 * y) * (x // 12 % 2)) // 3 + grain // 8
    hues = np.dstack([rings(0), weave, 2 * x + grain // 8])
    bytewide = {
        "rings.pgm": rings(0),
        "rings-1.pgm": rings(2),
        "rings-2.pgm": rings(5),
        "weave.pgm": weave[:61],
        "grain.pgm": grain[:40, :53],
        "black.pgm": np.zeros((9, 12)),
        "white.pgm": np.full((20, 17), 255),
        "checks.pgm": (255 * ((x + y) % 2))[:19, :19],
        "smallest.pgm": weave[:8, :8],
        "hues.ppm": hues[:45, :50],
    }
    alpha = (3000 * (x - 4)).clip(0, 65535)
    deep = {
        "deep.pgm": (3000 + 4 * weave)[:30, :13],
        "veiled.pam": np.dstack([np.where(alpha[..., None], 9000 + 100 * hues, 65535), alpha])[:28, :36],
    }
    return {
        name: pixels.astype(np.uint16 if name in deep else np.uint8)
        for name, pixels in (bytewide | deep).items()
    }


def _wave(phase: Pixels) -> Pixels:
    """A triangle from 0 to 255, with a period of 510."""
    return np.abs(phase % 510 - 255)


def _i16(rows: Rows) -> bytes:
    return rows.astype("<i2").tobytes()
