"""Chapter 4. Most legal files carry a book of their own, so that they test the same with any standard one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from bkmref.container import Header
from bkmref.kernels import layered as kernel
from bkmref.kernels.layered_data import FAMILIES, GAP, MAX_TOKENS, WAKE_COUNT, Blocks, Colour
from bkmref.kernels.reference.layered.contexts import number_symbol
from bkmref.kernels.reference.layered.write import list_numbers
from bkmref.layered import syntax
from bkmref.layered.book import STANDARD, Book, standard_book
from bkmref.layered.syntax import Parameters
from conformance.generate.cases import Case, invalid, spliced, valid
from conformance.generate.dice import Dice
from conformance.generate.streams import layered
from conformance.generate.streams.layered import ANY_SIZE, DENSE, MIXED, SMALL, SPARSE

TOKEN_CLAUSES = "3.1 3.2 3.3 4.2 4.3 4.4 4.5 4.6 4.7 4.8 4.9 4.10 4.11"
SIZES = (
    (1, 1),
    (1, 37),
    (37, 1),
    (3, 3),
    (4, 4),
    (5, 5),
    (8, 9),
    (31, 31),
    (32, 32),
    (33, 33),
    (63, 65),
    (65, 63),
)


@cache
def _own_book() -> Book:
    return layered.random_book(Dice("book"), [1, 2, 3, 1, 5, 1, 1, 2, 7, 1, 1, 4, 1, 2, 1, 3])


def cases() -> Iterator[Case]:
    yield from _with_standard_book()
    yield from _with_own_book()
    yield from _field_faults()
    yield from _book_faults()
    yield from _sections()


def _random(
    name: str,
    about: str,
    shape: tuple[int, int, int, int],
    book: Book,
    counts: Sequence[Sequence[int]],
    *,
    size_bits: Sequence[int] = SMALL,
    states: int = 1,
    **fields: object,
) -> Case:
    """`counts` has one list for each layer. `fields` replace random parameters."""
    dice, header = Dice(name), Header("layered", *shape)
    layers = [layered.tokens(dice, header, book, n, choices, size_bits) for n, choices in enumerate(counts)]
    parameters = layered.parameters(dice, header, len(layers))._replace(**fields)  # type: ignore[arg-type]
    return valid(name, TOKEN_CLAUSES, about, header, layered.parts(book, parameters, layers, states))


def _with_standard_book() -> Iterator[Case]:
    book = standard_book(STANDARD)
    yield _random("no-tokens", "every section is empty", (9, 7, 3, 8), book, [[0], [0]])
    yield _random("one-layer", "no layer has a parent", (20, 20, 1, 8), book, [MIXED])
    yield _random("coarse-only", "doubling alone", (29, 22, 1, 16), book, [[0], [0], DENSE], step=900)
    for index, (width, height) in enumerate(SIZES):
        shape, states = (width, height, 3 if width * height < 1100 else 1, 8), syntax.STATES[index % 4]
        about = "sides near those of blocks and tiles"
        yield _random(f"size-{width}x{height}", about, shape, book, [MIXED, DENSE, DENSE], states=states)
    for bits in range(4, 8):
        side, about = (4 << bits) + 1, f"one pixel past a tile, with tile_bits {bits}"
        shape = (side, 9, 1, 8) if bits % 2 else (9, side, 1, 8)
        yield _random(f"tile-bits-{bits}", about, shape, book, [MIXED, MIXED], tile_bits=bits)
    other = layered.random_book(Dice("halves"), book.family_sizes.tolist())
    for name, half in (
        ("shapes", replace(book, shapes_part=other.shapes_part)),
        ("frequencies", replace(book, frequencies_part=other.frequencies_part)),
    ):
        yield _random(
            f"book-{name}-only", f"only the {name} are replaced", (24, 20, 3, 8), half, [MIXED, DENSE]
        )


def _with_own_book() -> Iterator[Case]:
    book = _own_book()
    yield _random(
        "own-contexts",
        "many blocks of every level and direction, in several tiles",
        (70, 68, 3, 8),
        book,
        [SPARSE, MIXED, MIXED, DENSE],
        size_bits=[*SMALL, *SMALL, 5, 7],
        states=4,
        step=20,
        true_layers=255,
    )
    about = "the highest levels, and summaries that saturate"
    yield _random("own-busy", about, (96, 64, 1, 8), book, [[1], [1]], size_bits=[3, 4, 5, 5, 6], step=5)
    yield _random(
        "own-fine-rounding",
        "the full range of 16 bits shows every unit of a sample",
        (37, 35, 3, 16),
        book,
        [MIXED, MIXED, DENSE],
        states=8,
        colour=Colour(16, 0, 65535, (30000, 32768, 35000), (127, 50, -33, -127, 64, 1, 0, 99, -101)),
        step=37,
    )
    yield _random(
        "own-longest-blocks",
        "blocks of 23 and 24 tokens",
        (36, 33, 1, 16),
        book,
        [[MAX_TOKENS] * 6 + [23, 0], [MAX_TOKENS]],
        states=16,
        tile_bits=4,
        step=9,
    )
    yield _random(
        "own-saturation",
        "sizes up to 4098: steps and amplitudes are clamped, and sums wrap around",
        (30, 27, 3, 16),
        book,
        [DENSE, DENSE, DENSE],
        size_bits=ANY_SIZE,
        colour=Colour(16, 1000, 9000, (0, 5000, 9100), (127, -127, 127, 127, 127, -90, -127, 127, 127)),
        step=65535,
        layer_scales=[1, 255, 3],
        plane_scales=[255, 1, 30],
    )
    yield _random(
        "own-least-steps",
        "step is 0, so every step is 1, in eight layers",
        (21, 18, 1, 16),
        book,
        [DENSE] * 8,
        size_bits=[0, 3, 5, 6, 7, 8],
        step=0,
    )
    widest = layered.random_book(Dice("widest"), [256] * FAMILIES)
    yield _random("own-largest-book", "4096 shapes", (24, 24, 1, 8), widest, [DENSE], step=200)
    yield _random(
        "own-one-level",
        "low equals high",
        (5, 5, 1, 16),
        book,
        [DENSE],
        colour=Colour(16, 777, 777, (9,), (127,)),
    )

    dice, header = Dice("gaps"), Header("layered", 512, 512, 1, 8)
    lone = layered.tokens(dice, header, book, 0, [1], SMALL)
    lone.counts[:] = 0
    lone.counts[0, [126, 127, 0, 61], [126, 1, 127, 60]] = 1
    parts = layered.parts(book, layered.parameters(dice, header, 1, tile_bits=7, step=900), [lone], 1)
    yield valid("own-longest-gap", "4.7 4.9", "the last of 4096 sleepers is woken", header, parts)


def _plain(header: Header, layers: int = 1) -> Parameters:
    return layered.parameters(Dice("plain"), header, layers, step=500)


def _field_faults() -> Iterator[Case]:
    """Where it can be, the rest of the file is what a decoder without the check would want."""
    header = Header("layered", 4, 4, 1, 16)
    good = _plain(header)

    def part(parameters: Parameters = good) -> bytes:
        return syntax.write(parameters, [(b"", 1)] * len(parameters.layer_scales))

    for name, clauses, about, body in (
        ("layers-0", "4.2", "layers is 0", part(_plain(header, 0))),
        ("layers-9", "4.2", "layers is 9", part(_plain(header, 9))),
        ("tile-bits-2", "4.2", "tile_bits is 2", part(good._replace(tile_bits=2))),
        ("tile-bits-8", "4.2", "tile_bits is 8", part(good._replace(tile_bits=8))),
        (
            "high-under-low",
            "4.2",
            "high is low - 1",
            part(good._replace(colour=Colour(16, 9, 8, (8,), (64,)))),
        ),
        (
            "matrix-128",
            "4.2",
            "matrix holds -128",
            part(good._replace(colour=Colour(16, 0, 9, (8,), (-128,)))),
        ),
        ("section-missing", "1.3 4.3", "a tile has no section field", part()[:-1]),
        ("section-outside", "1.3 4.2", "a section lies past the part's end", part()[:-1] + b"\x08"),
        ("sections-followed", "4.2", "a byte follows the last section", part() + b"\0"),
    ):
        yield invalid(name, clauses, about, header, {"colour": body})
    for number in 0, 2:
        parts = {"colour": part(good._replace(book=number))}
        yield replace(
            invalid(f"book-{number}", "4.4", f"book is {number}", header, parts), kind="unsupported"
        )
    about = "an empty section names 16 states"
    yield valid("empty-section-states", "4.7", about, header, {"colour": syntax.write(good, [(b"", 16)])})


def _book_faults() -> Iterator[Case]:
    header = Header("layered", 4, 4, 1, 8)
    book = layered.random_book(Dice("faults"), [1] * FAMILIES)
    shapes, codes = book.shapes_part, book.frequencies_part
    for name, clauses, about, changed in (
        ("family-dx-17", "4.5", "family_dx is 17", (spliced(shapes, 46, b"\x11"), codes)),
        ("family-dy-minus-17", "4.5", "family_dy is -17", (spliced(shapes, 47, b"\xef"), codes)),
        ("shape-128", "4.5", "the last sample is -128", (shapes[:-1] + b"\x80", codes)),
        ("shapes-cut", "1.3 4.5", "the last sample is missing", (shapes[:-1], codes)),
        ("shapes-followed", "4.5", "a byte follows the last shape", (shapes + b"\0", codes)),
        ("frequencies-short", "4.6", "a code is missing", (shapes, codes[:-1])),
        ("frequencies-long", "4.6", "there is a code too many", (shapes, codes + b"\0")),
        ("frequencies-missing", "4.6", "16 shapes come with the standard frequencies", (shapes, b"")),
    ):
        parts = {"shapes": changed[0], "frequencies": changed[1]}
        yield invalid(
            name, clauses, about, header, parts | {"colour": syntax.write(_plain(header), [(b"", 1)])}
        )


def _sections() -> Iterator[Case]:
    """Pictures of one block, whose only phase has one sleeper."""
    header, book = Header("layered", 4, 4, 1, 8), _own_book()

    def parts(stream: bytes, states: int = 1) -> dict[str, bytes]:
        return layered.book_parts(book) | {"colour": syntax.write(_plain(header), [(stream, states)])}

    def waking(count: int, *gaps: int) -> bytes:
        """Each woken block's first symbol is 0."""
        lists = [
            *list_numbers(WAKE_COUNT + number_symbol(1), np.array([count])),
            *list_numbers(GAP + number_symbol(1 // max(count, 1)), np.array(gaps, int)),
            np.zeros(count, int),
        ]
        return kernel.pack_symbols(book.tables, np.concatenate(lists).astype(np.uint32), 1)

    yield valid("own-woken-for-nothing", "4.9", "a woken block has no token", header, parts(waking(1, 0)))
    yield valid("own-none-woken", "4.7 4.9", "a section holds no token", header, parts(waking(0)))
    tokens: Blocks = layered.tokens(Dice("section"), header, book, 0, [5], SMALL)
    ((stream, _),) = syntax.write_sections(book.tables, [tokens], 3, states=1)
    idle = stream[:4] + b"\0\0\1\0" * 2
    for name, clause, about, body in (
        ("wake-count", "4.9", "wake_count is over sleepers", parts(waking(2, 0, 0))),
        ("wake-gap", "4.9", "index equals sleepers", parts(waking(1, 1))),
        ("section-tiny", "3.1", "a section is too short for its 16 states", parts(stream, 16)),
        ("section-short", "3.1", "the last word is missing", parts(stream[:-2])),
        ("section-long", "3.1", "a word is never read", parts(stream + bytes(2))),
        ("state-low", "3.1", "an idle state is 2^16 - 1", parts(idle + b"\xff\xff\0\0" + stream[4:], 4)),
        ("state-end", "3.1", "an idle state is 2^16 + 1", parts(idle + b"\1\0\1\0" + stream[4:], 4)),
    ):
        yield invalid(name, clause, about, header, body)
