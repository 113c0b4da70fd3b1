"""SSNR's hot loops: see bkmref/kernels/reference/ssnr.py."""

import numpy as np
from numpy.typing import NDArray

from bkmref.kernels.native import bridge

Rows = NDArray[np.int16]

MAX_LENGTH = 1024
MAX_SPARSITY = 32


def cut_patches(
    samples: NDArray[np.uint8],
    starts: NDArray[np.int64],
    offsets: NDArray[np.int64],
    level: int,
    centred: bool,
) -> Rows:
    reach = int(starts.view(np.uint64).max()) + int(offsets.view(np.uint64).max())
    if reach >= samples.size or len(offsets) > MAX_LENGTH:
        raise ValueError("a patch is too long, or lies outside the picture")
    patches = np.empty((len(starts), len(offsets)), np.int16)
    _call("cut_patches", samples, starts, len(starts), offsets, len(offsets), level, centred, patches)
    return patches


def pursue(
    patches: Rows, dictionary: Rows, sparsity: int
) -> tuple[NDArray[np.int32], NDArray[np.float32], NDArray[np.float32]]:
    patches, dictionary = _paired(patches, dictionary, sparsity)
    chosen = np.empty((len(patches), sparsity), np.int32)
    weights = np.empty(chosen.shape, np.float32)
    errors = np.empty(len(patches), np.float32)
    _call("pursue", patches, *patches.shape, dictionary, len(dictionary), sparsity, chosen, weights, errors)
    return chosen, weights, errors


def sum_errors(
    patches: Rows, dictionaries: Rows, sparsity: int, pooled: bool, noise: int
) -> NDArray[np.int64]:
    patches, dictionaries = _paired(patches, dictionaries, sparsity)
    sums = np.empty((len(patches), len(dictionaries)), np.int64)
    sizes = dictionaries.shape[:2]
    _call("sum_errors", patches, *patches.shape, dictionaries, *sizes, sparsity, pooled, noise, sums)
    return sums


def sum_energies(patches: Rows, pooled: bool, noise: int) -> NDArray[np.int64]:
    sums = np.empty(len(patches), np.int64)
    _call("sum_energies", np.ascontiguousarray(patches), *patches.shape, pooled, noise, sums)
    return sums


def update_atoms(
    patches: Rows, dictionary: Rows, chosen: NDArray[np.int32], weights: NDArray[np.float32]
) -> Rows:
    length, sparsity = patches.shape[1], chosen.shape[1]
    patches, atoms = _paired(patches, dictionary.copy(), sparsity)
    bridge.expect_shape(chosen, len(patches), sparsity)
    bridge.expect_shape(weights, len(patches), sparsity)
    if chosen.view(np.uint32).max() >= len(atoms):
        raise ValueError("a chosen atom is not in the dictionary")
    _call("update_atoms", patches, *patches.shape, atoms, len(atoms), sparsity, chosen, weights)
    return atoms[:, :length]


def _paired(patches: Rows, atoms: Rows, sparsity: int) -> tuple[Rows, Rows]:
    """Both arrays, contiguous, and with a zero added to rows of odd length."""
    length = patches.shape[-1]
    bridge.expect_shape(atoms, *atoms.shape[: patches.ndim - 1], length)
    if not (0 < length <= MAX_LENGTH and 0 < sparsity <= min(MAX_SPARSITY, atoms.shape[-2])):
        raise ValueError(f"no kernel for rows of {length} samples at sparsity {sparsity}")
    if length % 2:
        padding = [(0, 0)] * (patches.ndim - 1) + [(0, 1)]
        patches, atoms = np.pad(patches, padding), np.pad(atoms, padding)
    return np.ascontiguousarray(patches), np.ascontiguousarray(atoms)


def _call(kernel: str, *arguments: object) -> None:
    if bridge.call(kernel, *arguments):
        raise MemoryError
