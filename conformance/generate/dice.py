"""Random numbers that are the same with any Python and any numpy."""

import hashlib
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")


class Dice:
    """SHAKE-128 of a name and a count of throws. Ranges include both ends."""

    def __init__(self, name: str) -> None:
        self._name, self._throws = name, 0

    def data(self, size: int) -> bytes:
        self._throws += 1
        return hashlib.shake_128(f"{self._name} {self._throws}".encode()).digest(size)

    def integer(self, low: int, high: int) -> int:
        return low + int.from_bytes(self.data(8)) % (high - low + 1)

    def array(self, low: int, high: int, *shape: int) -> NDArray[Any]:
        words = np.frombuffer(self.data(4 * int(np.prod(shape))), "<u4").astype(np.int64)
        return (low + words % (high - low + 1)).reshape(shape)

    def pick(self, *items: Item) -> Item:
        return items[self.integer(0, len(items) - 1)]

    def picks(self, items: Sequence[int], *shape: int) -> NDArray[Any]:
        return np.array(items)[self.array(0, len(items) - 1, *shape)]

    def one_in(self, count: int) -> bool:
        return self.integer(1, count) == 1
