"""The constants and arrays that the layered profile's kernels share. csrc/layered/ has the same names."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bkmref.window import Window

Integers = NDArray[Any]

MAX_TOKENS = 24  # in a block
MAX_TILE = 128  # blocks on a side
MAX_ACTIVITY = 63
MAX_GAIN = 4098
FAMILIES = 16
KINDS = 8 * FAMILIES
MEMBERS = 256  # the most shapes in a family
DIRECTIONS = 33
PRECISION = 11

# Clause 4.6. Each group's number tables start with those for a block's first gain.
NEXT_GAIN, WAKE_COUNT, GAP, GROUP_TABLES = 64, 128, 144, 160
NUMBER_TABLES = 6 * GROUP_TABLES
KIND_TABLES = 4 * DIRECTIONS
MEMBER_CONTEXTS = 16
KIND_STARTS = NUMBER_TABLES * 17
MEMBER_STARTS = KIND_STARTS + KIND_TABLES * (KINDS + 1)

# Clause 4.7, by number symbol.
EXTRA_BITS = np.maximum(np.arange(16) - 4, 0)
LEAST_NUMBER = np.minimum(np.arange(16), 4) + (1 << EXTRA_BITS) - 1
GAIN_CLASS = np.array([0, 0, 1, 2, 2] + [3] * 11)

# A code, on its way to a section, is an index into Tables.starts, or RAW | count << 16 | bits.
RAW, LANE_SHIFT = 1 << 27, 28

TOKEN = np.dtype([("column", np.uint32), ("atom", np.uint16), ("gain", np.int16)])


class Fault(IntEnum):
    """Why a section is invalid."""

    STREAM = 1
    WAKE = 2


class SectionError(Exception):
    def __init__(self, index: int, fault: Fault) -> None:
        self.index, self.fault = index, fault


@dataclass(frozen=True, eq=False)
class Tables:
    """A book, unpacked for the kernels."""

    atoms: NDArray[np.int8]  # (8 * shapes, 64)
    kinds: NDArray[np.uint8]  # of each atom
    directions: NDArray[np.int8]  # (KINDS, 2)
    first_shape: NDArray[np.uint16]  # of each family
    starts: NDArray[np.uint16]  # the number, kind and member tables in turn, each followed by its total
    hints: NDArray[np.uint8]  # the symbol in every 16th slot of each kind and member table


class Tokens(NamedTuple):
    """The tokens of some rows of blocks, in order of row and then of plane."""

    first_row: int
    starts: NDArray[np.int32]  # where each row's planes start in `items`, and then the end
    items: NDArray[Any]  # TOKEN


class Region(NamedTuple):
    """Part of a layer: planes as (planes, height, width), or pixels as (height, width, colours)."""

    samples: NDArray[Any]
    window: Window


class Colour(NamedTuple):
    """Clause 4.11: how planes become pixels."""

    depth: int
    low: int
    high: int
    mean: tuple[int, ...]
    matrix: tuple[int, ...]  # for each plane, its weight in each channel


class Blocks(NamedTuple):
    """Every token of a layer, as the encoder keeps them. Slots past a block's count hold anything."""

    counts: NDArray[np.uint8]  # (planes, rows, columns)
    slots: NDArray[np.int16]  # (planes, MAX_TOKENS, rows, columns, 2): atom and gain


class Layer(NamedTuple):
    """The encoder's work on one layer."""

    number: int
    blocks: Blocks
    summary: NDArray[np.int8]  # (planes, 3, rows, columns): activity, dx and dy
    goal: NDArray[np.int16]  # (planes, 4 * rows, 4 * columns): what `picture` should be
    picture: NDArray[np.int16]  # what a decoder gets


@dataclass(frozen=True, eq=False)
class Search:
    """An index of a book's atoms, and their prices in eighths of a bit.

    A query finds its nearest probe, which is a cell's centre under one of the eight symmetries. It is turned
    back by that symmetry, and compared with the cell's list of candidates. Probes and candidates are stored
    for SIMD, as (atoms / 16, 16 runs of four samples, 16 atoms, 4).
    """

    atom_price: int  # what a block's energy must promise, beyond the price of a gain, to be worth a search
    probes: NDArray[np.int8]
    candidates: NDArray[np.int8]
    probe_offsets: NDArray[np.int32]  # -64 times the sum of each atom
    candidate_offsets: NDArray[np.int32]
    norms: NDArray[np.int32]  # each shape's sum of squares
    found_atoms: NDArray[np.uint16]  # (symmetry, cell, candidate)
    permutations: NDArray[np.uint8]  # (symmetry, 64): turns a query back
    turned_directions: NDArray[np.uint8]  # (symmetry, direction)
    gain_prices: NDArray[np.uint8]  # (number table, symbol), with the sign and extra bits
    kind_prices: NDArray[np.uint8]  # (kind table, kind)
    member_prices: NDArray[np.uint8]  # (member context, shape)
    listed_kind_prices: NDArray[np.uint8]  # (kind table, cell, candidate)
    listed_member_prices: NDArray[np.uint8]  # (member context, cell, candidate)
