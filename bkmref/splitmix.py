"""Random numbers that are the same in every release of numpy: SplitMix64, of Steele, Lea and Flood."""

import numpy as np
from numpy.typing import NDArray


def random_numbers(seed: int, count: int) -> NDArray[np.uint64]:
    """The first `count` outputs."""
    mixed = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    mixed = (mixed ^ mixed >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> 27) * np.uint64(0x94D049BB133111EB)
    return mixed ^ mixed >> 31
