"""Turns counts or weights into the frequency tables of clause 3.2."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def normalise(counts: ArrayLike, precision: int) -> NDArray[np.int64]:
    """Frequencies that add up to 2**precision along the last axis, and are 0 only where the count is.

    Each symbol that occurs gets 1, and its share of the rest, rounded down. The first of the commonest
    symbols gets what is left over. Clause 6.4 makes this rule part of the format.
    """
    rows = np.asarray(counts, np.int64).reshape(-1, np.shape(counts)[-1])
    occurs = rows > 0
    spare = (1 << precision) - occurs.sum(1, keepdims=True)
    frequencies = occurs + rows * spare // np.maximum(rows.sum(1, keepdims=True), 1)
    frequencies[np.arange(len(rows)), rows.argmax(1)] += (1 << precision) - frequencies.sum(1)
    return frequencies.reshape(np.shape(counts))
