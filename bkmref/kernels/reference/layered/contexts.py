"""Clause 4.8: what a block's surroundings say about it, and so which tables code it."""

from typing import NamedTuple

import numpy as np

from bkmref.kernels.layered_data import (
    DIRECTIONS,
    GAIN_CLASS,
    GROUP_TABLES,
    LEAST_NUMBER,
    MAX_ACTIVITY,
    NEXT_GAIN,
    Integers,
)
from bkmref.window import Window

PHASES = ((0, 0), (1, 1), (0, 1), (1, 0))  # the row and column of each phase's first block
NEIGHBOURS = ((1, 2, 1), (2, 0, 2), (1, 2, 1))
LEVEL_STARTS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192])


class BlockList(NamedTuple):
    """Some blocks of one plane of a tile."""

    row: Integers
    column: Integers
    level: Integers
    direction: Integers

    def pick(self, which: Integers) -> "BlockList":
        return BlockList(*(field[which] for field in self))


class Summaries:
    """The activity, dx and dy of each block of a tile, with a border of one block."""

    def __init__(self, planes: int, box: Window, parent_summary: Integers | None) -> None:
        rows, columns = box.shape
        self.box = box
        self.maps = np.zeros((planes, 3, rows + 2, columns + 2), int)
        self.inside = self.maps[..., 1:-1, 1:-1]
        self.parents = np.zeros((planes, 3, (rows + 1) // 2, (columns + 1) // 2), int)
        if parent_summary is not None:
            self.parents[:] = parent_summary[box.reduced(2).slices()]

    def phase_blocks(self, plane: int, phase: int) -> BlockList:
        """Every block of a phase, row by row. Those of level 0 are asleep."""
        (top, left), (rows, columns) = PHASES[phase], self.box.shape
        row, column = np.mgrid[top:rows:2, left:columns:2]
        total = 2 * self.parents[plane, :, : row.shape[0], : row.shape[1]]
        for (y, x), weight in np.ndenumerate(NEIGHBOURS):
            total += weight * self.maps[plane, :, top + y : rows + y : 2, left + x : columns + x : 2]
        earlier = self.inside[:plane, :, top::2, left::2]
        total[1:] += 3 * earlier[:, 1:].sum(0)
        if plane > 0:
            total[0] += earlier[0, 0] >> 2
        if plane > 1:
            total[0] += 2 * earlier[1, 0]
        activity, dx, dy = total.reshape(3, -1)
        level = (activity[:, None] >= LEVEL_STARTS).sum(1)
        x, y = np.abs(dx), np.abs(dy)
        sector = 1 * (4 * y > x) + (y > x) + (y > 4 * x) + 4 * (dx < 0) + 8 * (dy < 0) + 16 * (x + y >= 80)
        return BlockList(row.ravel(), column.ravel(), level, (1 + sector) * (x + y >= 24) * (level > 0))

    def add_tokens(
        self, plane: int, row: Integers, column: Integers, slot: int, size: Integers, directions: Integers
    ) -> None:
        """Counts one token of each block. Only a block's first gives it a direction."""
        summary = self.inside[plane]
        summary[0, row, column] = np.minimum(summary[0, row, column] + size, MAX_ACTIVITY)
        if slot == 0:
            summary[1:, row, column] = np.minimum(size, 3) * directions.T

    def save(self, summary: Integers | None) -> None:
        if summary is not None:
            summary[self.box.slices()] = self.inside


def number_symbol(number: Integers | int) -> Integers:
    return np.asarray(LEAST_NUMBER.searchsorted(number, "right") - 1)


def number_group(layer: int, plane: int) -> int:
    """The first of the number tables that a plane of a layer uses."""
    return (3 * (plane > 0) + min(layer, 2)) * GROUP_TABLES


def next_gain_table(symbol: Integers, level: Integers) -> Integers:
    return NEXT_GAIN + 4 * symbol + (level >> 2)


def kind_table(slot: Integers | int, symbol: Integers, direction: Integers) -> Integers:
    return (2 * (slot > 0) + (symbol > 1)) * DIRECTIONS + direction


def member_context(layer: int, slot: Integers | int, symbol: Integers) -> Integers:
    return 8 * (layer > 0) + 4 * (slot > 0) + GAIN_CLASS[symbol]
