"""Chapters 3 and 6."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from bkmref.container import MAX_SIDE, Header
from bkmref.kernels.reference import rans
from bkmref.lossless import syntax
from bkmref.lossless.constants import CONTEXTS, DRAWN, FLAT, LINEAR, STORED, TOKENS
from bkmref.lossless.syntax import Layout, Tables
from conformance.generate.cases import Case, invalid, spliced, valid
from conformance.generate.dice import Dice
from conformance.generate.streams import lossless

CODED = "3.1 3.2 3.3 6.3 6.4 6.5"
FORMATS = {"grey-8": (1, 8), "grey-16": (1, 16), "rgb-8": (3, 8), "rgb-16": (3, 16)}
# Name, about, (width, height, channels, depth), states, tokens in a table, and the largest weight.
LINEAR_TILES = [
    ("one-pixel", "one wave", (1, 1, 3, 8), 1, 20, 20),
    ("one-row", "every neighbour above is outside", (19, 1, 3, 8), 1, 12, 30),
    ("one-column", "every other wave is empty", (1, 19, 3, 8), 2, 12, 30),
    ("two-columns", "waves of one pixel", (2, 15, 1, 8), 1, 12, 30),
    ("three-columns", "waves of one or two pixels", (3, 15, 3, 16), 2, 30, 30),
    ("quiet", "small numbers, for the first contexts", (24, 16, 1, 8), 3, 2, 10),
    ("wild-weights", "weights up to -128 and 127, so predictions are clamped", (14, 12, 3, 16), 4, 64, 160),
    ("wild-numbers", "numbers up to 65535 at a depth of 8", (14, 12, 3, 8), 5, 64, 20),
    ("states-17", "waves are longer than the 17 states", (50, 25, 1, 8), 17, 22, 20),
    ("states-64", "waves are longer than the 64 states", (132, 66, 1, 8), 64, 18, 20),
    ("states-idle", "most of the 64 states are never used", (5, 4, 1, 8), 64, 18, 20),
    *(
        (name, "moderate weights and numbers", (20, 14, *form), 8, 3 * form[1], 16)
        for name, form in FORMATS.items()
    ),
]
# Name, about, (width, height, channels, depth), tokens in a table, and tokens in a table of sources.
DRAWN_TILES = [
    ("one-row", "N is W throughout", (40, 1, 3, 8), 3, 9),
    ("one-column", "W is N throughout", (1, 40, 3, 8), 3, 9),
    ("few-colours", "patterns and the palette are often recalled", (48, 40, 3, 8), 3, 5),
    ("few-greys", "patterns are often recalled", (48, 40, 1, 8), 3, 6),
    ("wild", "numbers up to 65535, and sources far above 4", (24, 20, 3, 8), 64, 24),
    ("crowded", "so many new pixels that entries of the memories collide", (56, 48, 3, 16), 14, 14),
    *((name, "every source", (28, 24, *form), 2 * form[1] + 4, 8) for name, form in FORMATS.items()),
]


def cases() -> Iterator[Case]:
    for name, about, shape, states, tokens, weight in LINEAR_TILES:
        tile = lossless.linear_tile(Dice(name), _blank(*shape), states, tokens, weight)
        yield valid(f"linear-{name}", f"{CODED} 6.6", about, *_one_tile(shape, tile))
    for name, about, shape, tokens, sources in DRAWN_TILES:
        tile = lossless.drawn_tile(Dice(name), _blank(*shape), tokens, sources)
        yield valid(f"drawn-{name}", f"{CODED} 6.7", about, *_one_tile(shape, tile))
    yield _longest_calm()
    yield from _layouts()
    yield from _layout_faults()
    yield from _tile_faults()


def _blank(width: int, height: int, channels: int, depth: int) -> np.ndarray:
    return np.empty((height, width, channels), f"u{depth // 8}")


def _one_tile(shape: tuple[int, int, int, int], tile: bytes) -> tuple[Header, dict[str, bytes]]:
    return Header("lossless", *shape), {"colour": syntax.write_part(Layout(shape[2], *shape[:2]), [tile])}


def _only(*tokens: int) -> Tables:
    """Each group has one table, with one token. Reading that leaves a state as it is."""
    new_table = np.zeros((len(tokens), CONTEXTS), np.uint8)
    new_table[:, 0] = 1
    return Tables(new_table, np.eye(TOKENS, dtype=np.uint8)[list(tokens)])


def _longest_calm() -> Case:
    """Every number in group 0 is 65535, and every source is 4."""
    stream = rans.encode([(2**13 - 1, 1, 13)] * 3)
    about = "calm counts of 65535, of which the second outlasts the tile"
    tile = syntax.write_drawn_tile(_only(63, 4), stream)
    return valid("drawn-longest-calm", "3.3 6.5 6.7", about, *_one_tile((65600, 1, 1, 8), tile))


def _flat(header: Header, layout: Layout) -> dict[str, bytes]:
    count = len(layout.tiles(header.width, header.height))
    return {"colour": syntax.write_part(layout, [bytes([FLAT, index % 256]) for index in range(count)])}


def _layouts() -> Iterator[Case]:
    every_mode = [LINEAR, DRAWN, STORED, FLAT]
    for name, clauses, about, shape, layout, modes in (
        (
            "tiles-under",
            "6.1",
            "one pixel short of whole tiles",
            (63, 63, 1, 8),
            Layout(1, 32, 32),
            every_mode,
        ),
        ("tiles-exact", "6.1", "whole tiles", (66, 32, 1, 16), Layout(1, 33, 32), [DRAWN, LINEAR]),
        (
            "tiles-over",
            "6.1",
            "tiles of one row and one column",
            (65, 33, 3, 8),
            Layout(3, 32, 32),
            every_mode,
        ),
        ("flat-16", "6.3", "a flat tile of three u16", (3, 2, 3, 16), Layout(3, 3, 2), [FLAT]),
        ("one-plane", "6.1", "one plane serves three colours", (35, 5, 3, 16), Layout(1, 32, 5), every_mode),
        (
            "levels-8",
            "6.2",
            "levels from 0 to peak, and values beyond the list",
            (40, 6, 3, 8),
            Layout(3, 32, 6, [(1, 100), (3, 50), (6, 1)]),
            [STORED, LINEAR],
        ),
        (
            "levels-16",
            "6.2",
            "40000 levels",
            (12, 9, 1, 16),
            Layout(1, 12, 9, [(9, 1), (1, 20000), (2, 19999)]),
            [STORED],
        ),
        (
            "levels-one",
            "6.2",
            "one level, which is peak",
            (4, 3, 3, 16),
            Layout(1, 4, 3, [(65536, 1)]),
            [DRAWN],
        ),
    ):
        header = Header("lossless", *shape)
        part = lossless.part(Dice(name), header, layout, modes)
        yield valid(name, " ".join(sorted({clauses, "6.3"})), about, header, {"colour": part})
    for name, kind, clauses, about, sides, tile_sides in (
        ("tiles-largest", "valid", "6.1", "tiles of 2^20 pixels", (1025, 1024), (1024, 1024)),
        ("widest", "valid", "2.2 6.1", "width is 2^24", (MAX_SIDE, 1), (2**20, 1)),
        ("too-wide", "invalid", "2.2", "width is 2^24 + 1", (MAX_SIDE + 1, 1), (2**20, 1)),
        ("too-high", "invalid", "2.2", "height is 2^24 + 1", (1, MAX_SIDE + 1), (1, 2**20)),
        ("limit-pixels", "over a limit", "2.6", "2^28 + 2^14 pixels", (16385, 16384), (1024, 1024)),
        ("tile-narrow", "invalid", "6.1", "tile_width is 31", (40, 40), (31, 40)),
        ("tile-low", "invalid", "6.1", "tile_height is 31", (40, 40), (40, 31)),
        ("tile-narrower-than-picture", "invalid", "6.1", "tile_width is 4 of 5", (5, 5), (4, 5)),
        ("tile-wide", "invalid", "6.1", "tile_width is over width", (40, 40), (41, 40)),
        ("tile-high", "invalid", "6.1", "tile_height is over height", (40, 40), (40, 41)),
        ("tile-large", "invalid", "6.1", "a tile has 2^20 + 1 pixels", (2**20 + 1, 1), (2**20 + 1, 1)),
    ):
        header = Header("lossless", *sides, 1, 8)
        yield replace(valid(name, clauses, about, header, _flat(header, Layout(1, *tile_sides))), kind=kind)


def _layout_faults() -> Iterator[Case]:
    header, tile = Header("lossless", 3, 2, 1, 8), bytes([FLAT, 0])

    def levels(*runs: tuple[int, int]) -> bytes:
        return syntax.write_part(Layout(1, 3, 2, runs), [tile])

    for name, clauses, about, part in (
        ("planes-0", "6.1", "planes is 0", syntax.write_part(Layout(0, 3, 2), [tile[:1]])),
        ("planes-3", "6.1", "planes is 3 in a grey picture", syntax.write_part(Layout(3, 3, 2), [bytes(4)])),
        ("tiles-cut", "1.3 6.1", "the part ends within its tile", levels()[:-1]),
        ("tiles-followed", "6.1", "a byte follows the last tile", levels() + b"\0"),
        ("level-step-0", "6.2", "level_step is 0", levels((1, 1), (0, 1))),
        ("level-count-0", "6.2", "level_count is 0", levels((1, 1), (1, 0))),
        ("level-over-peak", "6.2", "the last level is 256", levels((1, 255), (2, 1))),
        ("level-overflow", "6.2", "level_step is 2^32 + 1", levels((2**32 + 1, 1))),
    ):
        yield invalid(name, clauses, about, header, {"colour": part})
    part = syntax.write_part(Layout(2, 3, 2), [bytes(3)])
    yield invalid("planes-2", "6.1", "planes is 2 in RGB", replace(header, channels=3), {"colour": part})


def _tile_faults() -> Iterator[Case]:
    end = rans.LOW.to_bytes(4, "little")

    def linear(tables: Tables, stream: bytes, states: int = 1) -> bytes:
        return syntax.write_linear_tile(states, np.zeros((1, 6), np.int8), tables, stream)

    good = linear(_only(2), end)  # mode, states, 5 weights, new_table, token_count, 3 shares, a state
    faults = [
        ("tile-empty", "1.3 6.3", "tile_size is 0", b""),
        ("mode-4", "6.3", "mode is 4", spliced(syntax.write_drawn_tile(_only(2, 4), end), 0, b"\4")),
        ("flat-long", "6.3", "a flat tile has two values", bytes([FLAT, 7, 7])),
        ("stored-short", "1.3 6.3", "a stored tile lacks a value", bytes([STORED, *range(5)])),
        ("stored-long", "6.3", "a stored tile has a value more", bytes([STORED, *range(7)])),
        ("states-0", "6.3", "states is 0", linear(_only(2), b"", 0)),
        ("states-65", "6.3", "states is 65", linear(_only(2), end * 65, 65)),
        ("new-table-even", "6.4", "bit 0 of new_table is 0", spliced(good, 7, b"\2")),
        ("token-count-0", "6.4", "token_count is 0", spliced(good, 11, b"\0", 4)),
        ("token-count-65", "6.4", "token_count is 65", spliced(good, 11, bytes([65, 255, *[0] * 63, 1]), 4)),
        ("last-share-0", "6.4", "the last share is 0", spliced(good, 11, b"\4\0\0\1\0", 4)),
        (
            "linear-idle-state",
            "3.1",
            "the second state ends at 2^16 + 1",
            linear(_only(2), end + b"\1\0\1\0", 2),
        ),
    ]
    # Every token is 63, so that a stream is nothing but 13 raw bits for each number.
    tiles: dict[str, tuple[Callable[[bytes], bytes], int]] = {
        "linear": (lambda stream: linear(_only(63), stream), 6),
        "drawn": (lambda stream: syntax.write_drawn_tile(_only(63, 4), stream), 1),
    }
    for mode, (tile_of, count) in tiles.items():
        stream = rans.encode([(2**13 - 1, 1, 13)] * count)
        # The first token leaves the low state as it is, and so puts the next word under it.
        low = stream[2:4] + bytes(2) + stream[:2] + stream[4:]
        faults += [
            (f"{mode}-{name}", "3.1", about, tile_of(changed))
            for name, about, changed in (
                ("stream-odd", "the stream has an odd size", stream + b"\0"),
                ("stream-long", "a word is never read", stream + bytes(2)),
                ("stream-short", "the last word is missing", stream[:-2]),
                ("state-low", "a state starts below 2^16", low),
                ("state-end", "a state does not end at 2^16", spliced(stream, 3, bytes([stream[3] + 1]))),
            )
        ]
    for name, clauses, about, tile in faults:
        yield invalid(name, clauses, about, *_one_tile((3, 2, 1, 8), tile))
