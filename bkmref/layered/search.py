"""Builds the index with which the encoder finds atoms, and their prices (clause 8.4).

Products of bytes stay under 2^24, so float32 matrix products here are exact, and the same on any machine.
"""

from functools import lru_cache

import numpy as np

from bkmref.errors import ArgumentError
from bkmref.kernels.layered_data import (
    DIRECTIONS,
    EXTRA_BITS,
    GROUP_TABLES,
    MEMBERS,
    NEXT_GAIN,
    PRECISION,
    WAKE_COUNT,
    Integers,
    Search,
)
from bkmref.layered.book import SYMMETRIES, TURNS, Book, aligned
from bkmref.layered.exact import price

NORM = 128  # of a shape
WAKE_PRICE = 48  # of naming a block that is asleep
DISORDER_PRICE = 8  # of a gain above the one before it, over the price of the two in order
CHEAPNESS = 32  # in ranking candidates, the product with a cell's centre that an eighth of a bit is worth

COMPOSED = (SYMMETRIES[:, SYMMETRIES][:, :, None] == SYMMETRIES).all(-1).argmax(-1)
"""The symmetry that equals the first and then the second."""


@lru_cache(4)
def build_search(book: Book, cells: int, list_size: int, atom_price: int) -> Search:
    """`cells` is a multiple of 8, at most 128. `list_size` is a multiple of 64, at most 1024."""
    tables, shapes = book.tables, book.shapes
    norms = np.square(shapes, dtype=np.int32).sum(1, dtype=np.int32)
    if not ((NORM // 2) ** 2 <= norms.min() <= norms.max() <= (NORM * 5 // 4) ** 2):
        raise ArgumentError(f"the encoder needs a book whose shapes have a norm near {NORM}")
    numbers, kinds, members = book.frequencies
    members = members[:, np.arange(MEMBERS) < book.family_sizes[:, None]]
    kind_prices, member_prices = (price(table, PRECISION).astype(np.uint8) for table in (kinds, members))

    # Small gains are the commonest, in the first plane's finest layer.
    likelihood = kinds[:DIRECTIONS].sum(0)[tables.kinds] * (members[0] + members[4] + members[8]).repeat(8)
    atom_prices = price(likelihood // (3 * DIRECTIONS << 7) + 1, 15)
    atoms, distinct = tables.atoms.astype(np.float32), first_equal_atoms(shapes)
    centres = _cell_centres(atoms, likelihood.reshape(-1, 8).sum(1) >> 10, cells)
    nearness = np.abs(centres.astype(np.float32) @ atoms.T).astype(np.int32)
    # An atom that is far from every centre needs a place too, so nearness counts partly against the best.
    nearest = nearness.max(0).reshape(-1, 8).max(1).repeat(8)
    ranks = nearness - nearest // 2 - CHEAPNESS * atom_prices.astype(np.int32)
    ranks[:, distinct != np.arange(len(atoms))] = -(2**15)
    keys = np.sort(-ranks << 15 | np.arange(len(atoms), dtype=np.int32))
    listed = keys[:, np.arange(list_size) % len(atoms)] & 2**15 - 1

    probes, candidates = centres[:, SYMMETRIES].reshape(-1, 64), tables.atoms[listed.ravel()]
    probes[:, :8] = probes[:, -8:] = 0  # the first and last rows hardly matter, and the kernels skip them
    turned = listed & ~7 | COMPOSED.T[:, listed & 7]
    return Search(
        atom_price=atom_price,
        probes=_interleave(probes),
        candidates=_interleave(candidates),
        probe_offsets=-64 * probes.sum(1, dtype=np.int32),
        candidate_offsets=-64 * candidates.sum(1, dtype=np.int32),
        norms=norms,
        found_atoms=np.ascontiguousarray(distinct[turned], np.uint16),
        permutations=SYMMETRIES.argsort(1).astype(np.uint8, order="C"),
        turned_directions=_turned_directions(),
        gain_prices=_gain_prices(numbers),
        kind_prices=kind_prices,
        member_prices=np.ascontiguousarray(member_prices),
        listed_kind_prices=kind_prices.take(tables.kinds[listed], 1),
        listed_member_prices=member_prices.take(listed // 8, 1),
    )


def first_equal_atoms(shapes: Integers) -> Integers:
    """For each atom, the first that equals it or its negative. A symmetric shape has fewer than eight."""
    images = shapes.take(SYMMETRIES, 1).astype(np.float32)
    products = np.abs(images @ images.transpose(0, 2, 1))
    return (8 * np.arange(len(shapes))[:, None] + (products == products[:, :1, :1]).argmax(2)).ravel()


def unit_shapes(vectors: Integers, norm: int = NORM) -> Integers:
    """Integer vectors scaled to a norm, whatever their size."""
    largest = np.maximum(np.abs(vectors).max(1, keepdims=True), 1)
    small = np.rint(vectors * (2**20 / largest)).astype(np.int64)
    lengths = np.sqrt(np.maximum(np.square(small).sum(1, keepdims=True), 1))
    return np.rint(small * (norm / lengths)).astype(np.int64).clip(1 - norm, norm - 1)


def _cell_centres(atoms: Integers, weights: Integers, cells: int) -> Integers:
    """k-means on the shapes, up to symmetry and sign, from common shapes that are unlike each other."""
    shapes, images = atoms[::8], atoms.reshape(-1, 8, 64)
    nearest, chosen = np.zeros(len(shapes), np.int64), []
    for _ in range(cells):
        chosen.append((np.sqrt(weights + 1.0) * (NORM**2 - nearest) ** 2).argmax())
        nearest = np.maximum(nearest, np.abs(images @ shapes[chosen[-1]]).max(1).astype(np.int64))
    centres = shapes[chosen].astype(np.int64)
    for _ in range(8):
        products = (atoms @ centres.astype(np.float32).T).reshape(len(shapes), -1)
        every, best = np.arange(len(shapes)), np.abs(products).argmax(1)
        pulls = np.zeros((cells, len(shapes)))
        pulls[best % cells, every] = np.sign(products[every, best]) * np.rint(np.sqrt(weights + 1.0))
        centres = unit_shapes(centres + (pulls @ images[every, best // cells].astype(float)).astype(np.int64))
    return centres.astype(np.int8)


def _interleave(atoms: Integers) -> Integers:
    return aligned(atoms.reshape(-1, 16, 16, 4).transpose(0, 2, 1, 3))


def _turned_directions() -> Integers:
    """A direction, less 1, has a bit for dx < 0 and one for dy < 0."""
    flips = (TURNS < 0) @ [4, 8]
    return np.insert((np.arange(DIRECTIONS - 1) ^ flips[:, None]) + 1, 0, 0, 1).astype(np.uint8)


def _gain_prices(frequencies: Integers) -> Integers:
    prices = price(frequencies, PRECISION).reshape(-1, GROUP_TABLES, 16)
    prices[:, :NEXT_GAIN:16] += WAKE_PRICE
    prices[:, :NEXT_GAIN:16, 0] = 0
    # The encoder sorts a block after changing it, so gains out of order never reach the file.
    following = prices[:, NEXT_GAIN:WAKE_COUNT].reshape(-1, 16, 4, 16).transpose(0, 2, 1, 3)
    before, after = np.triu_indices(16, 1)
    following[..., before, after] = following[..., after, before] + DISORDER_PRICE
    prices[..., 1:] += 8 * (1 + EXTRA_BITS[1:])
    return prices.clip(0, 255).astype(np.uint8).reshape(-1, 16)
