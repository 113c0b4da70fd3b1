"""The vectors in conformance/ssnr/, against the code and against a plain reading of the specification."""

import json
import math
import runpy
from pathlib import Path

import numpy as np
import pytest

from bkmref import images

CONFORMANCE = Path(__file__).resolve().parents[2] / "conformance"
FOLDER = CONFORMANCE / "ssnr"
f32 = np.float32


def test_the_committed_vectors_are_current(variant):
    made = runpy.run_path(CONFORMANCE / "generate" / "ssnr.py")["vectors"]()
    committed = {path.relative_to(FOLDER).as_posix(): path.read_bytes() for path in FOLDER.rglob("*.*")}
    assert made.keys() == committed.keys()
    assert [name for name in made if made[name] != committed[name]] == []


def random(seed, i):
    z = (seed + (i + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def patches_by_clause_7_3(stack, recipe, level, scale=1):
    patch, frames, seed = recipe["patch"], recipe["frames"], recipe["seed"]
    count = recipe["test_patches"] + recipe["training_patches"]
    rows, columns = (side - (patch - 1) * scale for side in stack.shape[1:])
    positions = (len(stack) - frames + 1) * rows * columns
    for i in sorted(range(count), key=lambda i: random(seed, 2 * i + 1)):
        first = i * positions // count
        place = first + random(seed, 2 * i) % max(1, (i + 1) * positions // count - first)
        left, top, start = place % columns, place // columns % rows, place // (columns * rows)
        yield level * stack[start:, top::scale, left::scale][:frames, :patch, :patch].ravel()


def pursuit_by_clause_7_4(x, atoms, sparsity):
    gram, matches, error = (atoms @ atoms.T).astype(f32), (atoms @ x).astype(f32), f32(x @ x)
    chosen, inverse, amount, weight, share = [], [], [], {}, {}
    for t in range(sparsity):
        if t == 0:
            merit = -1 - (error - matches * (1 / gram.diagonal()) * matches).view(np.int32)
        else:
            left = matches
            for s in range(t):
                left = left - weight[s] * gram[chosen[s]]
            merit = abs(left).view(np.int32)
        j = (merit >> (len(atoms) - 1).bit_length()).argmax()
        pivot, match, along = gram[j, j], matches[j], [gram[k, j] for k in chosen]
        for s in range(t):
            for u in range(s):
                along[s] -= share[s, u] * along[u]
            share[t, s] = along[s] * inverse[s]
            pivot, match = pivot - share[t, s] * along[s], match - amount[s] * along[s]
        chosen.append(j)
        inverse.append(1 / pivot if pivot > 4096 else f32(0))
        amount.append(match * inverse[t])
        error -= amount[t] * match
        for s in range(t, -1, -1):
            weight[s] = amount[s]
            for u in range(t, s, -1):
                weight[s] -= share[u, s] * weight[u]
    return chosen, [weight[s] for s in range(sparsity)], max(error, 0)


def dictionary_by_clause_7_5(patches, recipe):
    def normalise(v):
        whole = np.rint(v * (2**20 / abs(v).max()))
        return np.rint(whole * (16384 / math.sqrt(whole @ whole))).astype(np.int64)

    def part(g, a):
        return (g * a + 8192) >> 14

    distinct = dict.fromkeys(tuple(x) for x in patches if x.any())
    atoms = np.array([normalise(np.array(x)) for x in distinct][: recipe["atoms"]])
    for _ in range(recipe["iterations"]):
        uses, residuals = [[] for _ in atoms], np.array(patches)
        for p, x in enumerate(patches):
            for k, weight in zip(*pursuit_by_clause_7_4(x, atoms, recipe["sparsity"])[:2], strict=True):
                if g := round(float(np.clip(weight * 16384, -131000, 131000))):
                    uses[k].append((p, g))
                    residuals[p] -= part(g, atoms[k])
        residuals = residuals.clip(-32768, 32767)
        for k, old in enumerate(atoms.copy()):
            v = sum(g * residuals[p] for p, g in uses[k]) + sum(g * g for _, g in uses[k]) / 16384 * old
            if v.any():
                atoms[k] = normalise(v)
            for p, g in uses[k]:
                match = residuals[p] @ atoms[k] * 16384 + g * (old @ atoms[k])
                new = np.clip((match + 2**27) >> 28, -131000, 131000)
                residuals[p] = (residuals[p] + part(g, old) - part(new, atoms[k])).clip(-32768, 32767)
    return atoms


def case_named(name):
    return next(case for case in json.loads((FOLDER / "vectors.json").read_text()) if case["name"] == name)


@pytest.mark.parametrize("name", ["odd-settings", "frames"])
def test_the_specification_gives_the_golden_dictionary_and_snr(name):
    case = case_named(name)
    recipe, first = case["recipe"], case["inputs"][0]
    length = recipe["frames"] * recipe["patch"] ** 2
    level = min(32, 256 // (math.isqrt(length - 1) + 1))
    stack = np.array([images.read(FOLDER / file).pixels for file in first["pictures"]], np.int64)
    patches = list(patches_by_clause_7_3(stack, recipe, level))
    tests, training = patches[: recipe["test_patches"]], patches[recipe["test_patches"] :]
    atoms = dictionary_by_clause_7_5(training, recipe)
    assert atoms.astype("<i2").tobytes() == (FOLDER / first["dictionaries"]).read_bytes()
    added = len(tests) * (length * level * level // 12)
    energy = sum(int(f32(x @ x)) for x in tests)
    error = sum(int(pursuit_by_clause_7_4(x, atoms, recipe["sparsity"])[2]) for x in tests)
    assert case["snr"][0][0] == pytest.approx(math.log2((added + energy) / (added + error)), rel=1e-14)


def test_the_specification_gives_the_fast_recipes_snr():
    def rough_log(value):
        b = int((f32(value) + f32(21845)).view(np.int32)) >> 8
        f = b & 32767
        return b + ((((f * (32768 - f)) >> 15) * 11357) >> 15)

    case = case_named("fast")
    a = images.read(FOLDER / case["inputs"][0]["pictures"][0]).pixels.astype(np.int64)
    blurred = (a[:-1, :-1] + a[:-1, 1:] + a[1:, :-1] + a[1:, 1:] + 2) >> 2
    dictionaries = np.fromfile(FOLDER / case["inputs"][1]["dictionaries"], "<i2").reshape(2, 128, 64)
    snr = 0
    for scale, samples, atoms in zip((1, 2), (a, blurred), dictionaries.astype(np.int64), strict=True):
        tests = list(patches_by_clause_7_3(samples[None], case["recipe"], 64, scale))[:512]
        tests = [x + 32 * 64 - (x.sum() + 32) // 64 for x in tests]
        gains = (rough_log(x @ x) - rough_log(pursuit_by_clause_7_4(x, atoms, 1)[2]) for x in tests)
        snr += sum(gains) / (32768 * 512)
    assert case["snr"][0][1] == snr
