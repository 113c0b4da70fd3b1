"""Clause 4.9 in reverse: from a tile's tokens to a list of codes, and from codes to a section."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bkmref.kernels.layered_data import (
    EXTRA_BITS,
    FAMILIES,
    GAP,
    KIND_STARTS,
    KINDS,
    LANE_SHIFT,
    LEAST_NUMBER,
    MAX_TOKENS,
    MEMBER_STARTS,
    MEMBERS,
    PRECISION,
    RAW,
    WAKE_COUNT,
    Blocks,
    Integers,
    Tables,
)
from bkmref.kernels.reference import rans
from bkmref.kernels.reference.layered import contexts
from bkmref.kernels.reference.layered.contexts import Summaries, number_symbol
from bkmref.window import Window


def list_symbols(
    tables: Tables,
    blocks: Blocks,
    layer: int,
    box: Window,
    parent_summary: NDArray[np.int8] | None,
    summary: NDArray[np.int8],
) -> NDArray[np.uint32]:
    """The codes of the tile `box`, in the order in which a decoder reads them. Fills in `summary`."""
    planes = len(blocks.counts)
    tile = Summaries(planes, box, parent_summary)
    lists = [
        codes | np.arange(len(codes)) % 16 << LANE_SHIFT
        for plane, phase in np.ndindex(planes, 4)
        for codes in _list_phase(tables, blocks, tile, layer, plane, phase)
    ]
    tile.save(summary)
    return np.concatenate(lists).astype(np.uint32)


def pack_symbols(tables: Tables, codes: NDArray[np.uint32], states: int) -> bytes:
    """The rANS stream of a list of codes."""
    raw, entry = codes & RAW > 0, codes.astype(int) & RAW - 1
    start, stop = (tables.starts.take(entry + k, mode="clip") for k in range(2))
    symbols = start, stop - start, np.full_like(entry, PRECISION)
    steps = np.where(raw, [entry & 0xFFFF, np.ones_like(entry), entry >> 16], symbols)
    return rans.encode(steps.T.tolist(), ((codes >> LANE_SHIFT) % states).tolist(), states)


def list_numbers(table: Integers | int, numbers: Integers) -> Iterator[Integers]:
    symbol = number_symbol(numbers)
    yield 17 * table + symbol
    yield RAW | EXTRA_BITS[symbol] << 16 | numbers - LEAST_NUMBER[symbol]


def _list_phase(
    tables: Tables, stored: Blocks, tile: Summaries, layer: int, plane: int, phase: int
) -> Iterator[Integers]:
    left, top, right, bottom = tile.box
    counts, slots = (
        stored.counts[plane, top:bottom, left:right],
        stored.slots[plane, :, top:bottom, left:right],
    )
    group = contexts.number_group(layer, plane)
    blocks = tile.phase_blocks(plane, phase)
    awake, asleep = np.flatnonzero(blocks.level), np.flatnonzero(blocks.level == 0)
    woken = np.flatnonzero(counts[blocks.row[asleep], blocks.column[asleep]])
    if len(asleep):
        yield from list_numbers(group + WAKE_COUNT + number_symbol(len(asleep)), np.array([len(woken)]))
    if len(woken):
        gaps = np.diff(woken, prepend=-1) - 1
        yield from list_numbers(group + GAP + number_symbol(len(asleep) // len(woken)), gaps)
    blocks = blocks.pick(np.concatenate([awake, asleep[woken]]))
    gain_tables = 16 * phase + blocks.level
    for slot in range(MAX_TOKENS):
        present = counts[blocks.row, blocks.column] > slot
        atom, gain = slots[slot, blocks.row, blocks.column].T.astype(int)
        symbol = number_symbol(np.abs(gain) * present)
        yield 17 * (group + gain_tables) + symbol
        if not present.any():
            return
        blocks, symbol, atom, gain = blocks.pick(present), symbol[present], atom[present], gain[present]
        kind, size = tables.kinds[atom].astype(int), np.abs(gain)
        member_tables = contexts.member_context(layer, slot, symbol) * FAMILIES + kind // 8
        yield KIND_STARTS + contexts.kind_table(slot, symbol, blocks.direction) * (KINDS + 1) + kind
        yield MEMBER_STARTS + member_tables * (MEMBERS + 1) + atom // 8 - tables.first_shape[kind // 8]
        yield RAW | 1 + EXTRA_BITS[symbol] << 16 | 2 * (size - LEAST_NUMBER[symbol]) + (gain < 0)
        tile.add_tokens(plane, blocks.row, blocks.column, slot, size, tables.directions[kind])
        gain_tables = contexts.next_gain_table(symbol, blocks.level)
