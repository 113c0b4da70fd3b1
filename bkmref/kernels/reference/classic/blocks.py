"""Takes a picture apart into blocks, and puts it together again."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels


def cut_blocks(picture: Pixels, means: Pixels, residuals: NDArray[Any]) -> None:
    """Fills in `means`, and `residuals` of shape (rows, columns, block_height, block_width, channels)."""
    rows, columns, height, width, channels = residuals.shape
    padding = [(0, rows * height - picture.shape[0]), (0, columns * width - picture.shape[1]), (0, 0)]
    residuals[...] = (
        np.pad(picture, padding, "edge").reshape(rows, height, columns, width, channels).swapaxes(1, 2)
    )
    means[...] = (residuals.sum((2, 3)) + height * width // 2) // (height * width)
    residuals -= means[:, :, None, None]


def join_blocks(means: Pixels, centres: NDArray[np.int32], labels: NDArray[np.int32]) -> Pixels:
    """Clause 5.8: whole blocks, each its mean plus its centre. Every label names a centre."""
    blocks = (centres[labels] + means[:, :, None, None]).clip(0, np.iinfo(means.dtype).max)
    rows, columns, height, width, channels = blocks.shape
    return blocks.astype(means.dtype).swapaxes(1, 2).reshape(rows * height, columns * width, channels)
