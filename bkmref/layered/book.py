"""Clauses 4.4 to 4.6: a book is a set of shapes and the frequencies of every symbol."""

import zlib
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bkmref.container import Part
from bkmref.errors import ArgumentError, InvalidFileError, UnsupportedError
from bkmref.fields import Reader, varint
from bkmref.frequencies import normalise
from bkmref.kernels.layered_data import (
    FAMILIES,
    KIND_TABLES,
    KINDS,
    MEMBER_CONTEXTS,
    MEMBERS,
    NUMBER_TABLES,
    PRECISION,
    Integers,
    Tables,
)

SIGNATURE = b"\x89BKB"
VERSION = 1
STANDARD = 1  # the number of the book that the encoder uses
MAX_DIRECTION = 16
FIXED_CODES = 16 * NUMBER_TABLES + KINDS * KIND_TABLES

_cells = np.arange(64).reshape(8, 8)
SYMMETRIES = np.array(
    [m.ravel() for t in (_cells, _cells.T) for m in (t, t[:, ::-1], t[::-1], t[::-1, ::-1])]
)
"""For each symmetry, the sample of a shape that each sample of its atom takes."""
TURNS = np.array([(-1 if s & 4 else 1, -1 if s % 4 in (1, 2) else 1) for s in range(8)])
"""What each symmetry does to a direction."""
WEIGHTS = 16 + np.arange(256) % 16 << np.arange(256) // 16
"""What each code in a frequencies part stands for."""


@dataclass(frozen=True)
class Book:
    """The bodies of a shapes part and of a frequencies part that fit each other."""

    shapes_part: bytes
    frequencies_part: bytes

    @property
    def families(self) -> Integers:
        """For each family: its size less 1, dx and dy."""
        return np.frombuffer(self.shapes_part, np.int8, 3 * FAMILIES).reshape(FAMILIES, 3)

    @property
    def family_sizes(self) -> Integers:
        return self.families[:, 0].view(np.uint8).astype(int) + 1

    @property
    def shapes(self) -> NDArray[np.int8]:
        return np.frombuffer(self.shapes_part, np.int8, offset=3 * FAMILIES).reshape(-1, 64)

    @cached_property
    def frequencies(self) -> tuple[Integers, Integers, Integers]:
        """Of numbers, of kinds, and of members as (context, family, MEMBERS)."""
        weights = WEIGHTS[np.frombuffer(self.frequencies_part, np.uint8)]
        numbers, kinds, shapes = np.split(weights, [16 * NUMBER_TABLES, FIXED_CODES])
        members = np.zeros((MEMBER_CONTEXTS, FAMILIES, MEMBERS), int)
        members[:, np.arange(MEMBERS) < self.family_sizes[:, None]] = shapes.reshape(MEMBER_CONTEXTS, -1)
        return (
            normalise(numbers.reshape(-1, 16), PRECISION),
            normalise(kinds.reshape(-1, KINDS), PRECISION),
            normalise(members, PRECISION),
        )

    @cached_property
    def tables(self) -> Tables:
        sizes = self.family_sizes
        starts = [np.insert(table.cumsum(-1), 0, 0, -1).ravel() for table in self.frequencies]
        hints = [
            np.resize(np.arange(table.shape[-1], dtype=np.uint8), table.size).repeat(table.ravel())[::16]
            for table in self.frequencies[1:]
        ]
        return Tables(
            atoms=aligned(self.shapes.take(SYMMETRIES, 1).reshape(-1, 64)),
            kinds=np.arange(KINDS, dtype=np.uint8).reshape(FAMILIES, 8).repeat(sizes, 0).ravel(),
            directions=np.ascontiguousarray((self.families[:, None, 1:] * TURNS).reshape(KINDS, 2), np.int8),
            first_shape=(sizes.cumsum() - sizes).astype(np.uint16),
            # SIMD reads up to 16 starts past a table.
            starts=np.concatenate([*starts, np.zeros(16)]).astype(np.uint16)[:-16],
            hints=np.concatenate(hints),
        )

    def to_bytes(self) -> bytes:
        """Clause 4.4: the book as a file of its own."""
        parts = (varint(len(part)) + part for part in (self.shapes_part, self.frequencies_part))
        data = SIGNATURE + bytes([VERSION]) + b"".join(parts)
        return data + zlib.crc32(data).to_bytes(4, "little")


def make_book(sizes: Integers, directions: Integers, shapes: Integers, codes: Integers) -> Book:
    """A book from each family's size and direction, the shapes, and the codes of every weight."""
    families = np.column_stack([sizes - 1, directions])
    return Book(
        families.astype(np.uint8).tobytes() + shapes.astype(np.int8).tobytes(), bytes(codes.astype(np.uint8))
    )


@cache
def standard_book(number: int) -> Book:
    if number != STANDARD:
        raise UnsupportedError(f"unsupported file: it needs standard book {number} (clause 4.4)")
    return read_book(Path(__file__).with_name(f"book-{number}.bkb").read_bytes())


def book_of_file(number: int, shapes: Part | None, frequencies: Part | None) -> Book:
    """A standard book, with whichever halves the file replaces."""
    book = standard_book(number)
    if not shapes and not frequencies:
        return book
    return _matched(
        _check_shapes(shapes.reader()) if shapes else book.shapes_part,
        bytes(frequencies.body) if frequencies else book.frequencies_part,
    )


def read_book(data: bytes) -> Book:
    """The inverse of `Book.to_bytes`."""
    if not data.startswith(SIGNATURE):
        raise ArgumentError("this is not a book; `bkmref train` makes one")
    reader = Reader(data, name="book")
    if (version := reader.take("version", 5)[4]) != VERSION:
        raise UnsupportedError(f"unsupported book: version {version} (clause 4.4)")
    shapes, frequencies = (
        reader.take(name, reader.varint("part_size")) for name in ("shapes", "frequencies")
    )
    if zlib.crc32(data[: reader.position]) != reader.unsigned("checksum", 4):
        raise reader.invalid("the book's checksum does not match, so it is damaged", "4.4")
    reader.finish("4.4")
    return _matched(_check_shapes(Reader(shapes, name="shapes part")), bytes(frequencies))


def aligned(array: Integers) -> Integers:
    """A copy that starts on a cache line, so that no atom lies across two."""
    buffer = np.empty(array.nbytes + 63, np.uint8)
    start = -buffer.__array_interface__["data"][0] % 64
    copy = buffer[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _check_shapes(reader: Reader) -> bytes:
    """Clause 4.5."""
    count = 0
    for _ in range(FAMILIES):
        count += reader.unsigned("last_member") + 1
        for field in "family_dx", "family_dy":
            reader.within(field, reader.take(field, 1).cast("b")[0], -MAX_DIRECTION, MAX_DIRECTION, "4.5")
    if 128 in bytes(reader.take("shape", 64 * count)):
        raise reader.invalid("a shape has a sample of -128", "4.5")
    reader.finish("4.5")
    return bytes(reader.data)


@lru_cache(2)  # a folder of files that carry one book unpacks it once
def _matched(shapes: bytes, frequencies: bytes) -> Book:
    book = Book(shapes, frequencies)
    if len(frequencies) != (expected := FIXED_CODES + MEMBER_CONTEXTS * len(book.shapes)):
        raise InvalidFileError(
            f"invalid file: {len(book.shapes)} shapes need {expected} weight codes, "
            f"but there are {len(frequencies)} (clause 4.6)"
        )
    return book
