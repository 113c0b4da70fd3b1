"""Orthogonal matching pursuit (clause 7.4) and K-SVD (clause 7.5), for SSNR and for any signals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bkmref.arguments import check_integer
from bkmref.errors import ArgumentError
from bkmref.kernels import ssnr as kernel
from bkmref.kernels.reference.ssnr import UNIT, Rows, normalise
from bkmref.parallel import map_threads, spans, thread_count
from bkmref.similarity.recipe import MAX_LENGTH, MAX_PATCHES, check_sparsity

MAX_SPAN = 1 << 14  # signals in one kernel call
MIN_SPAN = 1 << 10  # fewer do not pay for a thread


class Code(NamedTuple):
    """Signal i is about `weights[i] @ dictionary[atoms[i]]`. A step that adds nothing has weight 0."""

    atoms: NDArray[np.int32]
    weights: NDArray[Any]
    errors: NDArray[Any]
    """The squared norm of what is left of each signal."""


def omp(signals: ArrayLike, dictionary: ArrayLike, sparsity: int, *, threads: int | None = None) -> Code:
    """Codes each row of `signals` with `sparsity` rows of `dictionary`, by orthogonal matching pursuit.

    Both may hold any real numbers, and atoms may have any norm. Each is rounded to 16 bits, so the fit
    is good to about 60 dB. The result is the same on every processor and thread count.
    """
    rows, atoms = _check_rows("signals", signals), _check_rows("dictionary", dictionary).astype(np.float64)
    if rows.shape[1] != atoms.shape[1]:
        raise ArgumentError(f"signals have {rows.shape[1]} samples, but atoms have {atoms.shape[1]}")
    check_sparsity(sparsity, len(atoms))
    peaks = _peaks("dictionary", atoms)
    unit_atoms = np.zeros(atoms.shape, np.int16)
    unit_atoms[peaks > 0] = normalise(atoms[peaks > 0] / peaks[peaks > 0, None])
    # Each atom's norm, as the factor that takes its unit version back to it.
    overlaps = np.cumsum(atoms * unit_atoms, axis=1)[:, -1]
    factors = np.divide(
        np.square(unit_atoms, dtype=np.int64).sum(axis=1), overlaps, out=peaks, where=peaks > 0
    )
    patches, steps = _quantise(rows, _peaks("signals", rows))
    chosen, weights, errors = pursue(patches, unit_atoms, sparsity, thread_count(threads))
    return Code(chosen, weights * factors.take(chosen) * steps[:, None], errors * steps * steps)


def ksvd(
    signals: ArrayLike, atoms: int, sparsity: int, iterations: int = 10, *, threads: int | None = None
) -> NDArray[np.float64]:
    """A dictionary of `atoms` rows of unit norm, in which `omp` codes the rows of `signals` well.

    It starts from the first distinct signals, so shuffle them if they are in some order. If there are
    fewer distinct ones than atoms, the other atoms are zero. An atom that no signal uses stays as it was.
    """
    rows = _check_rows("signals", signals)
    check_integer("the number of signals", len(rows), 1, MAX_PATCHES)
    check_sparsity(sparsity, atoms)
    check_integer("iterations", iterations, 0, 1000)
    patches, _ = _quantise(rows, _peaks("signals", rows).max(keepdims=True))
    return learn_dictionary(patches, atoms, sparsity, iterations, thread_count(threads)) / UNIT


def pursue(patches: Rows, dictionary: Rows, sparsity: int, threads: int) -> Code:
    size = min(MAX_SPAN, max(MIN_SPAN, -(-len(patches) // threads)))
    parts = [patches[start:stop] for start, stop in spans(len(patches), size)]
    codes = map_threads(lambda part: kernel.pursue(part, dictionary, sparsity), parts, threads)
    return Code(*(codes[0] if len(codes) == 1 else map(np.concatenate, zip(*codes, strict=True))))


def learn_dictionary(patches: Rows, atoms: int, sparsity: int, iterations: int, threads: int = 1) -> Rows:
    dictionary = _first_atoms(patches, atoms)
    for _ in range(iterations):
        code = pursue(patches, dictionary, sparsity, threads)
        dictionary = kernel.update_atoms(patches, dictionary, code.atoms, code.weights)
    return dictionary


def _first_atoms(patches: Rows, atoms: int) -> Rows:
    """The first distinct patches that are not all zero. Equal atoms would waste all but one of them."""
    distinct = {bytes(patches[0].nbytes): -1}
    for index, patch in enumerate(patches):
        distinct.setdefault(patch.tobytes(), index)
        if len(distinct) > atoms:
            break
    dictionary = np.zeros((atoms, patches.shape[1]), np.int16)
    dictionary[: len(distinct) - 1] = normalise(patches[list(distinct.values())[1:]].astype(np.float64))
    return dictionary


def _check_rows(name: str, rows: ArrayLike) -> NDArray[Any]:
    array = np.asarray(rows)
    if array.dtype.kind not in "iuf" or array.ndim != 2 or not array.size:
        raise ArgumentError(f"{name} must be rows of real numbers, not {array.dtype} of shape {array.shape}")
    check_integer(f"the length of a row of {name}", array.shape[1], 1, MAX_LENGTH)
    return np.ascontiguousarray(array, np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)


def _peaks(name: str, rows: NDArray[Any]) -> NDArray[np.float64]:
    # Magnitudes sort as their bits do, and numpy finds the largest of a short row far sooner this way.
    bits = np.abs(rows).ravel().view(f"i{rows.itemsize}")
    peaks = (
        np.maximum.reduceat(bits, np.arange(0, rows.size, rows.shape[1])).view(rows.dtype).astype(np.float64)
    )
    if not np.isfinite(peaks).all():
        raise ArgumentError(f"{name} must not hold NaN or infinity")
    return peaks


def _quantise(rows: NDArray[Any], peaks: NDArray[np.float64]) -> tuple[Rows, NDArray[np.float64]]:
    """Rows as multiples of a power of two, the smallest that keeps any norm under 2^16."""
    bits = min(14, 16 - ((rows.shape[1] - 1).bit_length() + 1) // 2)
    steps = np.ldexp(1.0, np.maximum(np.frexp(peaks)[1] - bits, np.finfo(rows.dtype).minexp))
    scaled = rows * (1 / steps).astype(rows.dtype)[:, None]
    return np.rint(scaled, out=scaled).astype(np.int16), steps
