"""Learns a book by k-means (clause 8.5): encode, move each shape towards what it stood for, count symbols.

Everything here is integer arithmetic or exactly rounded, so the same pictures give the same book anywhere.
"""

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from hashlib import shake_128
from itertools import combinations_with_replacement

import numpy as np

from bkmref.arguments import Pixels
from bkmref.kernels import layered as kernel
from bkmref.kernels.layered_data import (
    DIRECTIONS,
    FAMILIES,
    GROUP_TABLES,
    KIND_STARTS,
    KINDS,
    LANE_SHIFT,
    MEMBER_CONTEXTS,
    MEMBER_STARTS,
    MEMBERS,
    NUMBER_TABLES,
    RAW,
    Integers,
)
from bkmref.layered import syntax
from bkmref.layered.book import FIXED_CODES, SYMMETRIES, WEIGHTS, Book, make_book
from bkmref.layered.colour import choose_colour
from bkmref.layered.exact import exp2
from bkmref.layered.families import arrange, make_symmetric
from bkmref.layered.pyramid import Pyramid
from bkmref.layered.search import build_search, first_equal_atoms, unit_shapes
from bkmref.layered.settings import TUNES
from bkmref.parallel import map_threads, spans

FINE_NORM = 2**16  # of shapes between rounds, when a step can be far less than a stored shape's unit
MAX_PIECES, MAX_PIECE_SIDE = 256, 1280
CROP = 512
CROPS = 64  # in a round
HEATS = (16, 5, 2)
UPDATES = 3  # in a round
SEARCH = (32, 512, 72)
FIRST_SHAPES = 64
LAST_ROUNDS = 12  # that only count symbols
STRIDE = 1.4  # times the k-means step. Patches overlap, so much more than this oscillates
STARVED = 12  # a shape is dropped if the average one is used this many times as much


@dataclass(frozen=True)
class Draft:
    """A book in training."""

    shapes: Integers  # at FINE_NORM
    sizes: Integers
    directions: Integers
    codes: Integers

    @cached_property
    def book(self) -> Book:
        return make_book(self.sizes, self.directions, unit_shapes(self.shapes), self.codes)


def sample_pictures(pictures: Iterable[Pixels]) -> list[Pixels]:
    """Cuts large pictures into pieces, and keeps a repeatable random sample of at most MAX_PIECES."""
    pieces = (
        picture[top:bottom, left:right].copy()
        for picture in pictures
        for top, bottom in _even_spans(picture.shape[0])
        for left, right in _even_spans(picture.shape[1])
    )
    kept = heapq.nsmallest(
        MAX_PIECES, enumerate(pieces), lambda entry: _random(f"piece {entry[0]}", 1).item()
    )
    return [piece for _, piece in kept]


def learn_book(
    pictures: Sequence[Pixels], shapes: int, rounds: int, threads: int, progress: Callable[[int, int], None]
) -> Book:
    """The book grows to its full size over the first half of the rounds, by splitting its busiest shapes."""
    draft = _first_draft()
    for number in range(rounds):
        progress(number, rounds + LAST_ROUNDS)
        left = rounds - 1 - number
        pyramids = map_threads(partial(_start_crop, draft.book, pictures, number), range(CROPS), threads)
        for _ in range(UPDATES):
            draft, use = _move_shapes(draft, pyramids, min(STRIDE, (left + 1) / 3), threads)
        size = min(shapes, FIRST_SHAPES + (shapes - FIRST_SHAPES) * (number + 1) // max(rounds // 2, 1))
        draft = _split_shapes(draft, use if left > rounds // 5 else use + use.max(), size, pyramids, number)
        draft = _recount(draft, np.sum(map_threads(partial(_count, draft.book), pyramids, threads), 0))

    def count_crop(index: int) -> Integers:
        pyramid = _start_crop(draft.book, pictures, rounds, index)
        for _ in range(UPDATES):
            pyramid.improve(draft.book.tables, build_search(draft.book, *SEARCH), 1, swap=True)
        return _count(draft.book, pyramid)

    counts = np.zeros(len(draft.book.tables.starts), int)
    for number, (first, last) in enumerate(spans(LAST_ROUNDS * CROPS, CROPS)):
        progress(rounds + number, rounds + LAST_ROUNDS)
        counts += np.sum(map_threads(count_crop, range(first, last), threads), 0)
    progress(rounds + LAST_ROUNDS, rounds + LAST_ROUNDS)
    return _recount(draft, counts).book


def _first_draft() -> Draft:
    """Products of waves and of spots, which span every block, and the same along diagonals."""
    waves = [
        [0, 2, 7, 9, 9, 7, 2, 0],
        [0, 3, 9, 5, -5, -9, -3, 0],
        [0, 1, 6, -8, -8, 6, 1, 0],
        [0, -1, 4, -9, 9, -4, 1, 0],
        [0, -2, 9, -2, 0, 0, 0, 0],
        [0, 0, -3, 9, -3, 0, 0, 0],
        [0, 4, 9, 5, 1, 0, 0, 0],
        [0, 0, 7, -8, 0, 0, 0, 0],
    ]
    products = [np.outer(a, b) for a, b in combinations_with_replacement(waves, 2)]
    y, x = np.mgrid[:8, :8]
    slanted = [
        np.take(wave, x + (y - 4) * slope // 4 + shift, mode="clip") * products[0]
        for wave in waves[1:]
        for slope, shift in ((1, 0), (2, 0), (4, 0), (4, 1))
    ]
    shapes, sizes, directions, _ = arrange(
        unit_shapes(np.reshape(products + slanted, (FIRST_SHAPES, 64)), FINE_NORM)
    )
    codes = np.zeros(FIXED_CODES + MEMBER_CONTEXTS * FIRST_SHAPES, int)
    codes[: 16 * NUMBER_TABLES] = np.tile(np.arange(160, 0, -10), NUMBER_TABLES)
    return Draft(shapes, sizes, directions, codes)


def _start_crop(book: Book, pictures: Sequence[Pixels], number: int, index: int) -> Pyramid:
    """A crop at a random place, mirrored at random, after the hot passes at a random step."""
    picture = pictures[(number * CROPS + index) % len(pictures)]
    y, x, octaves, mirrored = _random(f"crop {number} {index}", 4).tolist()
    top, left = y % max(len(picture) - CROP + 1, 1), x % max(picture.shape[1] - CROP + 1, 1)
    crop = np.ascontiguousarray(picture[top : top + CROP, left : left + CROP][:, :: 1 - 2 * (mirrored & 1)])
    # Mostly the steps that people use. Fine ones have many tokens, so a few of those go a long way.
    exponent = 10.8 - 2.9 * (octaves % 1024) / 1024 - 1.5 * (index % 24 == 0)
    pyramid = Pyramid(
        crop, choose_colour(crop), exp2(exponent), TUNES["psnr" if index % 2 else "balanced"], 1
    )
    for heat in HEATS:
        pyramid.improve(book.tables, build_search(book, *SEARCH), heat, swap=heat < 3)
    return pyramid


def _move_shapes(
    draft: Draft, pyramids: list[Pyramid], stride: float, threads: int
) -> tuple[Draft, Integers]:
    """A pass over every crop, and `stride` times the k-means step. Also gives how much each shape is used."""
    book = draft.book
    search = build_search(book, *SEARCH)

    def gather(share: list[Pyramid]) -> tuple[Integers, Integers]:
        sums, weights = (
            np.zeros((len(book.tables.atoms), 64), np.int64),
            np.zeros(len(book.tables.atoms), np.int64),
        )
        for pyramid in share:
            pyramid.improve(book.tables, search, 1, swap=True)
            for layer in pyramid.layers:
                errors = np.pad(layer.goal - layer.picture, ((0, 0), (2, 2), (2, 2)))
                for plane in zip(errors, *layer.blocks, pyramid.parameters.steps(layer.number), strict=True):
                    kernel.sum_shapes(*plane, sums, weights)
        return sums, weights

    sums, weights = (
        sum(shares)
        for shares in zip(
            *map_threads(gather, [pyramids[i::threads] for i in range(threads)], threads), strict=True
        )
    )
    pulls = np.take_along_axis(np.reshape(sums, (-1, 8, 64)), SYMMETRIES.argsort(1)[None], 2).sum(1)
    use = np.reshape(weights, (-1, 8)).sum(1)
    moves = np.rint(pulls * (2 * stride) / (use[:, None] + 400)).astype(np.int64)
    return replace(draft, shapes=unit_shapes(make_symmetric(draft.shapes + moves), FINE_NORM)), use


def _split_shapes(draft: Draft, use: Integers, size: int, pyramids: list[Pyramid], number: int) -> Draft:
    """Drops starved shapes, and splits the busiest until there are `size`. Renumbers the crops' tokens."""
    ranking = np.argsort(-use, kind="stable")
    kept = ranking[: max(np.count_nonzero(STARVED * len(use) * use >= use.sum()), len(use) * 7 // 8)]
    parents = np.resize(kept, size - len(kept))
    others, symmetries, signs = _random(f"split {number}", 3, len(parents)).astype(int)
    nudges = np.take_along_axis(draft.shapes[kept[others % len(kept)]], SYMMETRIES[symmetries % 8], 1)
    children = 16 * draft.shapes[parents] + 5 * (1 - 2 * (signs[:, None] % 2)) * nudges
    shapes = np.concatenate([draft.shapes[kept], unit_shapes(children, FINE_NORM)])
    shapes, sizes, directions, new_atoms = arrange(unit_shapes(make_symmetric(shapes), FINE_NORM))
    draft = Draft(shapes, sizes, directions, np.resize(draft.codes, FIXED_CODES + MEMBER_CONTEXTS * size))

    # Every other token of a split shape goes to its child. Those of a dropped one go to the busiest.
    heirs = np.zeros((2, len(use)), int)
    heirs[:, kept] = np.arange(len(kept))
    heirs[1, parents[: len(kept)]] = np.arange(len(kept), size)[: len(kept)]
    renumbered = first_equal_atoms(draft.book.shapes)[new_atoms].reshape(-1, 8)[heirs].reshape(2, -1)
    for counts, slots in (layer.blocks for pyramid in pyramids for layer in pyramid.layers):
        for slot in range(counts.max()):
            atoms, used = slots[:, slot, ..., 0], counts > slot
            atoms[used] = renumbered[np.arange(used.sum()) % 2, atoms[used]]
    return draft


def _count(book: Book, pyramid: Pyramid) -> Integers:
    """How often each entry of the book's tables is used."""

    def kept(codes: Integers, empty: bool) -> Integers:
        return codes[: 0 if empty else None] & (1 << LANE_SHIFT) - 1

    layers = [layer.blocks for layer in pyramid.layers]
    codes = np.concatenate(syntax.map_codes(kept, book.tables, layers, pyramid.parameters.tile_bits, 1))
    return np.bincount(codes[codes < RAW], minlength=len(book.tables.starts))


def _recount(draft: Draft, counts: Integers) -> Draft:
    """New frequencies. A table that saw few symbols leans on the sum of its relatives."""

    def leaning(table: Integers, relatives: Integers, strength: int) -> Integers:
        return table + strength * (relatives + 1) / (relatives + 1).sum(-1, keepdims=True)

    numbers = counts[:KIND_STARTS].reshape(-1, GROUP_TABLES, 17)[..., :-1]
    kinds = counts[KIND_STARTS:MEMBER_STARTS].reshape(-1, DIRECTIONS, KINDS + 1)[..., :-1]
    members = counts[MEMBER_STARTS:].reshape(MEMBER_CONTEXTS, FAMILIES, MEMBERS + 1)[..., :-1]
    members = members[:, np.arange(MEMBERS) < draft.sizes[:, None]].reshape(2, 8, -1)
    tables = (
        leaning(numbers, 16 * numbers.sum(0), 12),
        leaning(kinds, kinds.sum(0), 2 * KINDS),
        leaning(members, 8 * members.sum(0) + members.sum((0, 1)) // 8, 2 * len(draft.shapes)),
    )
    scaled = [(table * (WEIGHTS[-1] / table.max(-1, keepdims=True))).ravel() for table in tables]
    return replace(draft, codes=((WEIGHTS[1:] + WEIGHTS[:-1]) / 2).searchsorted(np.concatenate(scaled)))


def _even_spans(length: int) -> list[tuple[int, int]]:
    return spans(length, -(-length // -(-length // MAX_PIECE_SIDE)))


def _random(seed: str, *shape: int) -> Integers:
    return np.frombuffer(shake_128(seed.encode()).digest(4 * int(np.prod(shape))), "<u4").reshape(shape)
