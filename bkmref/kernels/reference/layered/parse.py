"""Clauses 4.7 and 4.9: from sections to tokens."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bkmref.kernels.layered_data import (
    EXTRA_BITS,
    FAMILIES,
    GAP,
    KIND_STARTS,
    KINDS,
    LEAST_NUMBER,
    MAX_TOKENS,
    MEMBER_STARTS,
    MEMBERS,
    PRECISION,
    TOKEN,
    WAKE_COUNT,
    Fault,
    Integers,
    SectionError,
    Tables,
    Tokens,
)
from bkmref.kernels.reference import rans
from bkmref.kernels.reference.layered import contexts
from bkmref.kernels.reference.layered.contexts import BlockList, Summaries
from bkmref.window import Window


class WakeError(Exception):
    """A stream wakes a block that does not exist."""


class ListReader:
    """Clause 4.7. Item i of every list is read with state i, modulo the number of states."""

    def __init__(self, tables: Tables, stream: memoryview, states: int) -> None:
        self.stream, self.states = rans.Decoder(stream, states), states
        self.number_tables, self.kind_tables, self.member_tables = _as_lists(tables)

    def symbols(self, tables: list[list[int]], choices: Integers) -> Integers:
        read, states = self.stream.symbol, self.states
        return np.array([read(tables[t], PRECISION, i % states) for i, t in enumerate(choices.tolist())], int)

    def bits(self, counts: Integers) -> Integers:
        return np.array(
            [self.stream.bits(count, i % self.states) for i, count in enumerate(counts.tolist())], int
        )

    def numbers(self, table: Integers, count: int) -> Integers:
        symbols = self.symbols(self.number_tables, np.full(count, table))
        return LEAST_NUMBER[symbols] + self.bits(EXTRA_BITS[symbols])


def parse_tiles(
    tables: Tables,
    data: NDArray[np.uint8],
    sections: Sequence[tuple[int, int, int]],
    layer: int,
    grid: tuple[int, int, int],
    tile_size: int,
    box: Window,
    parent_summary: NDArray[np.int8] | None,
    summary: NDArray[np.int8] | None,
) -> Tokens:
    """Parses a row of tiles, which cover the blocks in `box`. A section is (start, size, states) in `data`.

    `grid` is the layer's planes, rows and columns. Fills in `summary`, which the next finer layer needs.
    """
    planes, found = grid[0], [np.empty((4, 0), int)]
    for index, (start, size, states) in enumerate(sections):
        left = box.left + index * tile_size
        tile = Summaries(
            planes, Window(left, box.top, min(left + tile_size, box.right), box.bottom), parent_summary
        )
        try:
            if size:
                reader = ListReader(tables, data.data[start : start + size], states)
                for plane, phase in np.ndindex(planes, 4):
                    for blocks, atom, gain in _read_phase(reader, tables, tile, layer, plane, phase):
                        found.append(
                            np.array([blocks.row * planes + plane, left + blocks.column, atom, gain])
                        )
                reader.stream.finish()
        except rans.StreamError:
            raise SectionError(index, Fault.STREAM) from None
        except WakeError:
            raise SectionError(index, Fault.WAKE) from None
        tile.save(summary)
    keys, *fields = np.concatenate(found, 1)
    order, items = keys.argsort(kind="stable"), np.empty(len(keys), TOKEN)
    items["column"], items["atom"], items["gain"] = (field[order] for field in fields)
    return Tokens(
        box.top, keys[order].searchsorted(np.arange(box.shape[0] * planes + 1)).astype(np.int32), items
    )


def _read_phase(
    reader: ListReader, tables: Tables, tile: Summaries, layer: int, plane: int, phase: int
) -> Iterator[tuple[BlockList, Integers, Integers]]:
    """Clause 4.9. For each slot, yields the blocks that have a token in it, with its atom and gain."""
    group = contexts.number_group(layer, plane)
    blocks = tile.phase_blocks(plane, phase)
    awake, asleep = np.flatnonzero(blocks.level), np.flatnonzero(blocks.level == 0)
    blocks = blocks.pick(np.concatenate([awake, asleep[_read_woken(reader, group, len(asleep))]]))
    gain_tables = 16 * phase + blocks.level
    for slot in range(MAX_TOKENS):
        symbol = reader.symbols(reader.number_tables, group + gain_tables)
        blocks, symbol = blocks.pick(symbol > 0), symbol[symbol > 0]
        if not len(symbol):
            return
        kind = reader.symbols(reader.kind_tables, contexts.kind_table(slot, symbol, blocks.direction))
        family, symmetry = divmod(kind, 8)
        member_tables = contexts.member_context(layer, slot, symbol) * FAMILIES + family
        member = reader.symbols(reader.member_tables, member_tables)
        extra, negative = divmod(reader.bits(1 + EXTRA_BITS[symbol]), 2)
        size = LEAST_NUMBER[symbol] + extra
        yield blocks, 8 * (tables.first_shape[family] + member) + symmetry, np.where(negative, -size, size)
        tile.add_tokens(plane, blocks.row, blocks.column, slot, size, tables.directions[kind])
        gain_tables = contexts.next_gain_table(symbol, blocks.level)


def _read_woken(reader: ListReader, group: int, sleepers: int) -> Integers:
    """Which of the sleeping blocks join the list."""
    count = (
        int(reader.numbers(group + WAKE_COUNT + contexts.number_symbol(sleepers), 1)[0]) if sleepers else 0
    )
    if count == 0:
        return np.empty(0, int)
    if count > sleepers:
        raise WakeError
    woken = np.cumsum(reader.numbers(group + GAP + contexts.number_symbol(sleepers // count), count) + 1) - 1
    if woken[-1] >= sleepers:
        raise WakeError
    return woken


@lru_cache(2)
def _as_lists(tables: Tables) -> list[list[list[int]]]:
    """Python reads single items from lists far faster than from arrays."""
    parts = np.split(tables.starts, [KIND_STARTS, MEMBER_STARTS])
    return [
        part.reshape(-1, size + 1).tolist() for part, size in zip(parts, (16, KINDS, MEMBERS), strict=True)
    ]
