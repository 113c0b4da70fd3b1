"""The encoder's one move: take a token out of a block, and put back the best of nothing, the same atom with a
new gain, and the atom that a search finds. Blocks of a phase do not overlap, so all of them move at once.

Prices are in eighths of a bit. Floats are float32, in the order of operations that csrc/layered/visit.h has.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bkmref.kernels.layered_data import MAX_GAIN, MAX_TOKENS, Integers, Search, Tables
from bkmref.kernels.reference.layered import contexts
from bkmref.kernels.reference.layered.contexts import BlockList, number_symbol
from bkmref.kernels.reference.layered.render import Samples, amplitude, patch_cells, token_samples

Floats = NDArray[np.float32]

CENTRE = np.pad(np.ones((4, 4), bool), 2).ravel()  # the block's own samples in its patch
CENTRE_LIMIT = 16383
QUERY_LIMIT = 4095  # 64 squares of this fit in 32 bits
QUERY_NORM = 90
MAX_WEIGHT = 2**22
INDEX_MASK = 1023


@dataclass(frozen=True)
class Tile:
    """One plane of one tile."""

    tables: Tables
    search: Search
    layer: int
    plane: int
    step: int
    residual: Samples  # with a margin of 2
    counts: NDArray[np.uint8]
    slots: Samples
    lambdas: Floats  # of each block


def visit_blocks(tile: Tile, blocks: BlockList, slot: int | None, searching: bool) -> BlockList:
    """Visits one slot of each block, or a new last one if `slot` is None.

    Returns the blocks to visit again: those that grew, or else those that have a further token.
    """
    growing = slot is None
    blocks = blocks.pick(tile.counts[blocks.row, blocks.column] < MAX_TOKENS + (not growing))
    visit = _Visit(tile, blocks, slot)
    if growing:
        centre = visit.seen[:, CENTRE].clip(-QUERY_LIMIT, QUERY_LIMIT).astype(np.int32)
        least = visit.lambdas * (tile.search.atom_price + visit.gain_price(np.array(1))).astype(np.float32)
        blocks = blocks.pick((centre * centre).sum(1).astype(np.float32) >= least)
        visit = _Visit(tile, blocks, slot)
    else:
        visit.try_atom(visit.old_atom)
    if searching:
        visit.try_atom(visit.find_atom())
    visit.put_back()
    return blocks.pick(tile.counts[blocks.row, blocks.column] > visit.slot + (not growing))


class _Visit:
    def __init__(self, tile: Tile, blocks: BlockList, slot: int | None) -> None:
        self.tile, self.blocks = tile, blocks
        row, column, level, _ = blocks
        count, every = tile.counts[row, column].astype(int), np.arange(len(row))
        self.slot = count if slot is None else np.full_like(count, slot)
        self.lambdas = tile.lambdas[row, column]

        # With an empty token at each end, so that every slot has one before and one after it.
        depth = count.max(initial=0)
        self.tokens = np.zeros((depth + 3, len(row), 2), int)
        self.tokens[1 : depth + 1] = (
            tile.slots[:depth, row, column] * (np.arange(depth)[:, None] < count)[..., None]
        )
        before, own, after = (self.tokens[self.slot + k, every] for k in range(3))
        self.old_atom, self.old_gain = own.T
        self.next_symbol = number_symbol(np.abs(after[:, 1]))
        following = contexts.next_gain_table(number_symbol(np.abs(before[:, 1])), level)
        self.gain_table = np.where(self.slot > 0, following, 48 + level)  # phase 3 knows every neighbour

        # A large residual around the block is for its neighbours to explain, so only a little of it counts.
        limits = np.where(CENTRE, CENTRE_LIMIT, min(tile.step * 5 // 8, CENTRE_LIMIT)).astype(np.int16)
        self.cells = patch_cells(4 * row, 4 * column, tile.residual.shape[1])
        self.old_samples = token_samples(tile.tables, self.old_atom, self.old_gain, tile.step)
        self.seen = tile.residual.take(self.cells).clip(-limits, limits) + self.old_samples
        self.profit, (self.atom, self.gain) = np.zeros(len(row)), np.zeros((2, len(row)), int)

    def gain_price(self, symbol: Integers) -> Integers:
        """Over having no token here, and without the atom."""
        prices = self.tile.search.gain_prices[contexts.number_group(self.tile.layer, self.tile.plane) :]
        change = prices[self.gain_table, symbol].astype(int) - prices[self.gain_table, self.next_symbol]
        return change + prices[contexts.next_gain_table(symbol, self.blocks.level), self.next_symbol]

    def find_atom(self) -> Integers:
        """The candidate with the best squared product, less lambda times its price."""
        tile, search = self.tile, self.tile.search
        seen = self.seen.clip(-QUERY_LIMIT, QUERY_LIMIT).astype(np.int32)
        norm = np.sqrt(((seen * seen).sum(1) + 256).astype(np.float32))
        factor = (np.float32(4096 * QUERY_NORM) / norm).astype(np.int32)
        query = (8 * seen * factor[:, None] + 16384 >> 15).clip(-63, 63).astype(np.float32)
        weight = self.lambdas * (factor * factor).astype(np.float32) * (np.float32(1) / np.float32(1536))
        weight = np.minimum(weight, MAX_WEIGHT).astype(np.int32)
        likely_gain = norm * np.float32(0.625) / np.float32(tile.step)
        symbol = np.minimum(likely_gain, 5).astype(int)

        probes, candidates = _as_matrices(search)
        cell, symmetry = divmod(_best_index(np.square((query @ probes).astype(np.int32))), 8)
        query = np.take_along_axis(query, search.permutations[symmetry], 1)
        products = np.empty((len(query), candidates.shape[2]), np.int32)
        for number in np.unique(cell):
            members = np.flatnonzero(cell == number)
            products[members] = query[members] @ candidates[number]
        kind_table = contexts.kind_table(
            self.slot, symbol, search.turned_directions[symmetry, self.blocks.direction]
        )
        member_context = contexts.member_context(tile.layer, self.slot, symbol)
        prices = (
            search.listed_kind_prices[kind_table, cell] + search.listed_member_prices[member_context, cell]
        )
        return search.found_atoms[symmetry, cell, _best_index(products * products - weight[:, None] * prices)]

    def try_atom(self, atom: Integers) -> None:
        """Tries the two nearest gains. Profit is the fall in squared error, less lambda * price."""
        tile, search = self.tile, self.tile.search
        product = (self.seen.astype(np.int32) * tile.tables.atoms[atom]).sum(1, dtype=np.int64)
        norm = search.norms[atom // 8]
        fit = np.abs(product).astype(np.float32) * 128 / (norm.astype(np.float32) * np.float32(tile.step))
        lower = (fit - np.float32(0.5)).astype(np.int64).clip(1, MAX_GAIN - 1)
        for gain in lower, lower + 1:
            symbol, size = number_symbol(gain), amplitude(gain, tile.step)
            price = (
                self.gain_price(symbol)
                + search.kind_prices[
                    contexts.kind_table(self.slot, symbol, self.blocks.direction), tile.tables.kinds[atom]
                ]
                + search.member_prices[contexts.member_context(tile.layer, self.slot, symbol), atom // 8]
            )
            profit = size * (256 * np.abs(product) - size * norm) / 16384 - self.lambdas * price.astype(
                np.float32
            )
            better = profit > self.profit
            self.profit[better], self.atom[better] = profit[better], atom[better]
            self.gain[better] = np.where(product < 0, -gain, gain)[better]

    def put_back(self) -> None:
        """Updates the residual, and keeps each block's tokens in order of size."""
        tile, (row, column, _, _) = self.tile, self.blocks
        tile.residual.ravel()[self.cells] += self.old_samples - token_samples(
            tile.tables, self.atom, self.gain, tile.step
        )
        self.tokens[self.slot + 1, np.arange(len(row))] = np.column_stack([self.atom, self.gain])
        order = np.argsort(-np.abs(self.tokens[..., 1]), 0, kind="stable")
        tokens = np.take_along_axis(self.tokens, order[..., None], 0)[:-2][:MAX_TOKENS]
        tile.slots[: len(tokens), row, column] = tokens
        tile.counts[row, column] = np.count_nonzero(tokens[..., 1], 0)


def _best_index(scores: Integers) -> Integers:
    """The first of the best, where the low bits that C keeps the index in do not count."""
    return (scores | INDEX_MASK).argmax(1)


@lru_cache(2)
def _as_matrices(search: Search) -> tuple[Floats, Floats]:
    """The probes as (64, atoms), and the candidates as (cell, 64, atoms). Their products are exact."""
    probes, candidates = (
        atoms.transpose(0, 2, 1, 3).reshape(-1, 64) for atoms in (search.probes, search.candidates)
    )
    by_cell = candidates.reshape(*search.found_atoms.shape[1:], 64).transpose(0, 2, 1)
    return np.ascontiguousarray(probes.T, np.float32), np.ascontiguousarray(by_cell, np.float32)
