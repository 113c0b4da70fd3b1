"""What the encoder aims at: the picture's planes, their error at each layer, and how busy they are."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bkmref.kernels.layered_data import MAX_TOKENS, Colour, Integers, Layer
from bkmref.kernels.reference.layered.render import Samples, mix, patch_cells, scale

HALVING = (-7, 9, 62)  # half of a symmetric filter, from the outside in
OVERSHOOT = 2048  # at most: an eighth of the range


def split_planes(
    pixels: Integers,
    colour: Colour,
    matrix: Sequence[int],
    layer: Layer,
    overshoot: bool,
    top: int,
    bottom: int,
) -> None:
    """Fills rows `top` to `bottom` of the layer's goal. The last row and column repeat to fill their blocks.

    With `overshoot`, a sample at an end of its range goes where the layer's picture has gone past that end:
    a decoder clamps it, so that error is free.
    """

    def centred(samples: Integers | int) -> Integers:  # the range in use becomes 2^14
        return (samples - np.array(colour.mean, np.int32)) * (2**30 // (colour.high - colour.low + 1)) >> 16

    band, width = centred(pixels.take(np.arange(top, bottom), 0, mode="clip")), pixels.shape[1]
    if overshoot:
        reached = 4 * mix(layer.picture[:, top:bottom, :width], colour).clip(-8191, 8191)
        least, most = (
            band + OVERSHOOT * sign * (band == centred(end))
            for sign, end in ((-1, colour.low), (1, colour.high))
        )
        band = reached.clip(least, most)
    band = band.take(np.arange(layer.goal.shape[2]), 1, mode="clip")
    for plane, weights in zip(layer.goal, np.reshape(matrix, (len(layer.goal), -1)).tolist(), strict=True):
        plane[top:bottom] = sum(band[..., c] * weight + 2**14 >> 15 for c, weight in enumerate(weights))


def pass_error_down(fine: Layer, coarse: Layer, top: int, bottom: int) -> None:
    """Sets rows of the coarse layer's goal to its picture, plus the fine layer's error at half the size."""
    rows = np.arange(2 * top - 2, 2 * bottom + 2)
    error = fine.goal.take(rows, 1, mode="clip") - fine.picture.take(rows, 1, mode="clip")
    error = _halve(error).take(np.arange(-2, 2 * coarse.goal.shape[2] + 2), 2, mode="clip")
    coarse.goal[:, top:bottom] = coarse.picture[:, top:bottom] + _halve(error.swapaxes(1, 2)).swapaxes(1, 2)


def measure_busyness(
    plane: Samples, floor: float, busyness: NDArray[np.float32], top: int, bottom: int
) -> None:
    """The harmonic mean of `floor` + variance, over each block and the four squares across its corners."""
    band = plane.take(np.arange(4 * top - 2, 4 * bottom + 2), 0, mode="clip")
    band = np.pad(band.astype(np.int32) >> 3, ((0, 0), (2, 2)), "edge")

    def calmness(samples: Integers) -> NDArray[np.float32]:
        squares = samples.reshape(len(samples) // 4, 4, -1, 4)
        total, power = (values.sum(1).sum(2).astype(np.float32) for values in (squares, squares * squares))
        return 1 / (np.float32(floor) + (4 * power - total * total / 4))

    corners = calmness(band)
    corners = corners[:, :-1] + corners[:, 1:]
    busyness[top:bottom] = 8 / (4 * calmness(band[2:-2, 2:-2]) + (corners[:-1] + corners[1:]))


def sum_shapes(
    error: Samples,
    counts: NDArray[np.uint8],
    slots: Samples,
    step: int,
    sums: NDArray[np.int64],
    weights: NDArray[np.int64],
) -> None:
    """For training: adds up, by atom, the error under each token of a plane. `error` has a margin of 2.

    A token pulls in proportion to its amplitude, but no harder than one of gain 3.
    """
    slot, row, column = np.nonzero(counts > np.arange(MAX_TOKENS)[:, None, None])
    atom, gain = slots[slot, row, column].T.astype(np.int64)
    halves = 2 * np.abs(gain) + 1
    pull = np.minimum(halves, 7)
    patches = error.take(patch_cells(4 * row, 4 * column, error.shape[1]))
    np.add.at(weights, atom, pull * halves)
    np.add.at(sums, atom, (np.sign(gain) * ((pull << 16) // step))[:, None] * patches)


def _halve(samples: Samples) -> Samples:
    """Down the columns. The first and last two rows are only a margin."""
    count = samples.shape[1] - 4
    first, *others = (
        scale(samples[:, k : k + count : 2] + samples[:, 5 - k : 5 - k + count : 2], weight)
        for k, weight in enumerate(HALVING)
    )
    return sum(others, first)
