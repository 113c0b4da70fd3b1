"""SSNR's hot loops (spec/07-ssnr.md).

Patches and atoms are rows of int16. A patch's norm is under 70000 and an atom's is UNIT or 0. Matrix products
are of integers, with sums under 2^53, so that any BLAS gives the same bits.
"""

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int16]

UNIT = 1 << 14
MAX_GAIN = 131000
MIN_PIVOT = 4096


def cut_patches(
    samples: NDArray[np.uint8],
    starts: NDArray[np.int64],
    offsets: NDArray[np.int64],
    level: int,
    centred: bool,
) -> Rows:
    """Clause 7.3. A patch for each start, of the samples that lie `offsets` after it."""
    patches = samples[starts[:, None] + offsets] * np.int16(level)
    if centred:
        means = (patches.sum(axis=1, keepdims=True) + len(offsets) // 2) // len(offsets)
        patches += (32 * level - means).astype(np.int16)
    return patches


def pursue(
    patches: Rows, dictionary: Rows, sparsity: int
) -> tuple[NDArray[np.int32], NDArray[np.float32], NDArray[np.float32]]:
    """Clause 7.4. Each patch's chosen atoms and their weights, both (count, sparsity), and its error."""
    samples, atoms = patches.astype(np.float64), dictionary.astype(np.float64)
    gram = (atoms @ atoms.T).astype(np.float32)
    matches = (samples @ atoms.T).astype(np.float32)
    errors = _energies(samples)
    dropped_bits = (len(atoms) - 1).bit_length()  # where C keeps the atom's number
    each = np.arange(len(patches))
    chosen = np.empty((sparsity, len(patches)), np.int32)
    inverse, amount, weight, along = np.empty((4, *chosen.shape), np.float32)
    share = np.empty((sparsity, *chosen.shape), np.float32)
    for step in range(sparsity):
        if step == 0:
            left = errors[:, None] - matches * _invert(gram.diagonal()) * matches
            keys = ~left.view(np.int32)
        else:
            left = matches.copy()
            for s in range(step):
                left -= weight[s, :, None] * gram[chosen[s]]
            keys = np.abs(left).view(np.int32)
        atom = chosen[step] = (keys >> dropped_bits).argmax(axis=1)
        pivot, match = gram[atom, atom], matches[each, atom]
        for s in range(step):
            along[s] = gram[chosen[s], atom]
            for u in range(s):
                along[s] -= share[s, u] * along[u]
            share[step, s] = along[s] * inverse[s]
            pivot -= share[step, s] * along[s]
            match -= amount[s] * along[s]
        inverse[step] = _invert(pivot)
        amount[step] = match * inverse[step]
        errors -= amount[step] * match
        for s in range(step, -1, -1):
            weight[s] = amount[s]
            for u in range(step, s, -1):
                weight[s] -= share[u, s] * weight[u]
    return chosen.T.copy(), weight.T.copy(), np.fmax(errors, 0)


def _invert(pivots: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.divide(1, pivots, out=np.zeros_like(pivots), where=pivots > MIN_PIVOT)


def sum_errors(
    patches: Rows, dictionaries: Rows, sparsity: int, pooled: bool, noise: int
) -> NDArray[np.int64]:
    """Clause 7.6. For each set of patches and each dictionary, the sum of the errors or of their logs."""
    sums = np.empty((len(patches), len(dictionaries)), np.int64)
    for row, column in np.ndindex(sums.shape):
        errors = pursue(patches[row], dictionaries[column], sparsity)[2]
        sums[row, column] = _sum_set(errors, pooled, noise)
    return sums


def sum_energies(patches: Rows, pooled: bool, noise: int) -> NDArray[np.int64]:
    """Clause 7.6. The same sum for each set of patches under no dictionary at all."""
    return np.array([_sum_set(_energies(rows.astype(np.float64)), pooled, noise) for rows in patches])


def _energies(samples: NDArray[np.float64]) -> NDArray[np.float32]:
    return np.einsum("ij,ij->i", samples, samples).astype(np.float32)


def _sum_set(errors: NDArray[np.float32], pooled: bool, noise: int) -> np.int64:
    return (errors.astype(np.int64) if pooled else _rough_log(errors + np.float32(noise))).sum()


def _rough_log(values: NDArray[np.float32]) -> NDArray[np.int64]:
    bits = values.view(np.int32).astype(np.int64) >> 8
    fraction = bits & 32767
    return bits + ((fraction * (32768 - fraction) >> 15) * 11357 >> 15)


def update_atoms(
    patches: Rows, dictionary: Rows, chosen: NDArray[np.int32], weights: NDArray[np.float32]
) -> Rows:
    """Clause 7.5. The dictionary after each atom in turn has moved to fit the patches that use it."""
    atoms = dictionary.astype(np.int32)
    gains = np.rint(np.fmin(np.fmax(weights * UNIT, -MAX_GAIN), MAX_GAIN)).astype(np.int32)
    parts = sum(_part(gains[:, step], atoms[chosen[:, step]]) for step in range(chosen.shape[1]))
    residuals = _saturate(patches - parts)
    used = np.where(gains == 0, -1, chosen).ravel()
    for index, old in enumerate(atoms.copy()):
        users, steps = np.divmod(np.flatnonzero(used == index), chosen.shape[1])
        gain, residual = gains[users, steps], residuals[users]
        exact_gain, exact_residual = gain.astype(np.float64), residual.astype(np.float64)
        direction = exact_gain @ exact_residual + exact_gain @ exact_gain / UNIT * old
        if direction.any():
            atoms[index] = normalise(direction)
        atom = atoms[index]
        match = (exact_residual @ atom * UNIT + exact_gain * (old @ atom)).astype(np.int64)
        new_gain = ((match + (1 << 27)) >> 28).clip(-MAX_GAIN, MAX_GAIN).astype(np.int32)
        residuals[users] = _saturate(residual + _part(gain, old) - _part(new_gain, atom))
    return atoms.astype(np.int16)


def normalise(directions: NDArray[np.float64]) -> Rows:
    """Clause 7.5. Scales rows that are not all zero to atoms."""
    whole = np.rint(directions * (2.0**20 / np.abs(directions).max(axis=-1, keepdims=True)))
    return np.rint(whole * (UNIT / np.sqrt((whole * whole).sum(axis=-1, keepdims=True)))).astype(np.int16)


def _part(gains: NDArray[np.int32], atoms: NDArray[np.int32]) -> NDArray[np.int32]:
    return (gains[:, None] * atoms + UNIT // 2) >> 14


def _saturate(values: NDArray[np.int32]) -> NDArray[np.int32]:
    return values.clip(-32768, 32767)
