"""Layered parts with random tokens, steps, colours and books."""

from collections.abc import Sequence

import numpy as np

from bkmref.container import Header
from bkmref.kernels.layered_data import FAMILIES, MAX_GAIN, MAX_TOKENS, MEMBER_CONTEXTS, Blocks, Colour
from bkmref.layered import syntax
from bkmref.layered.book import FIXED_CODES, MAX_DIRECTION, STANDARD, Book, make_book, standard_book
from bkmref.layered.geometry import grid
from bkmref.layered.syntax import Parameters
from conformance.generate.dice import Dice

# How many tokens a block has, and how many bits a token's size has, are picked from such lists.
SPARSE, MIXED, DENSE = [0] * 40 + [1, 1, 2], [0] * 12 + [1, 1, 1, 2, 2, 3], [0, 1, 1, 2, 3, 4]
SMALL, ANY_SIZE = [0, 0, 0, 0, 1, 1, 2, 3], [0, 0, 0, 0, 1, 1, 1, 2, 2, *range(14)]


def random_book(dice: Dice, sizes: Sequence[int]) -> Book:
    """No two of its tables are alike, so a decoder that takes a wrong one loses its way."""
    directions = dice.array(-MAX_DIRECTION, MAX_DIRECTION, FAMILIES, 2)
    directions[:2] = [[-MAX_DIRECTION, MAX_DIRECTION], [MAX_DIRECTION, -MAX_DIRECTION]]
    count = FIXED_CODES + MEMBER_CONTEXTS * sum(sizes)
    codes = np.where(dice.array(0, 511, count), dice.array(0, 47, count), dice.array(0, 255, count))
    return make_book(np.array(sizes), directions, dice.array(-127, 127, sum(sizes), 64), codes)


def book_parts(book: Book) -> dict[str, bytes]:
    """The halves of a book that a file has to carry."""
    standard = standard_book(STANDARD)
    halves = {
        "shapes": (book.shapes_part, standard.shapes_part),
        "frequencies": (book.frequencies_part, standard.frequencies_part),
    }
    return {name: own for name, (own, known) in halves.items() if own != known}


def parameters(dice: Dice, header: Header, layers: int, tile_bits: int = 3, step: int = 60) -> Parameters:
    low, high = (0, 255) if header.depth == 8 else (dice.integer(0, 9999), dice.integer(40000, 65535))
    mean = dice.array((2 * low + high) // 3, (low + 2 * high) // 3, header.colours)
    matrix = dice.array(32, 127, header.colours**2) * dice.picks([-1, 1], header.colours**2)
    colour = Colour(header.depth, low, high, tuple(mean.tolist()), tuple(matrix.tolist()))
    scales = (dice.array(20, 50, count).tolist() for count in (layers, header.colours))
    return Parameters(STANDARD, tile_bits, colour, step, next(scales), next(scales), 0)


def tokens(
    dice: Dice, header: Header, book: Book, layer: int, counts: Sequence[int], size_bits: Sequence[int]
) -> Blocks:
    planes, (rows, columns) = header.colours, grid(header.width, header.height, layer)
    shape = planes, max(*counts, 1), rows, columns
    sizes = 1 + dice.array(0, 2**13 - 1, *shape) % (1 << dice.picks(size_bits, *shape))
    slots = np.zeros((planes, MAX_TOKENS, rows, columns, 2), np.int16)
    slots[:, : shape[1], ..., 0] = dice.array(0, 8 * len(book.shapes) - 1, *shape)
    slots[:, : shape[1], ..., 1] = np.minimum(sizes, MAX_GAIN) * dice.picks([-1, 1], *shape)
    return Blocks(dice.picks(counts, planes, rows, columns).astype(np.uint8), slots)


def parts(book: Book, chosen: Parameters, layers: Sequence[Blocks], states: int) -> dict[str, bytes]:
    sections = syntax.write_sections(book.tables, layers, chosen.tile_bits, states=states)
    return {**book_parts(book), "colour": syntax.write(chosen, sections)}


def random_parts(dice: Dice, header: Header) -> dict[str, bytes]:
    book = standard_book(STANDARD)
    if dice.one_in(12):
        book = random_book(dice, dice.picks([1, 1, 2, 3, 17, dice.pick(4, 256)], FAMILIES).tolist())
    count = dice.pick(1, 2, 2, 3, dice.integer(1, syntax.MAX_LAYERS))
    chosen = parameters(dice, header, count, dice.pick(3, 3, 4, 5, 7), dice.pick(0, 9, 99, 999, 65535))
    densities = [0], SPARSE, SPARSE, MIXED, MIXED, DENSE, [*DENSE * 4, MAX_TOKENS], [dice.pick(1, MAX_TOKENS)]
    layers = [
        tokens(dice, header, book, layer, dice.pick(*densities), dice.pick(SMALL, ANY_SIZE))
        for layer in range(count)
    ]
    return parts(book, chosen._replace(true_layers=dice.integer(0, 255)), layers, dice.pick(*syntax.STATES))
