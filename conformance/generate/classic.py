"""Chapter 5."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

import numpy as np

from bkmref.classic import stages, syntax
from bkmref.classic.layout import CODERS, MAX_CLUSTERS, Codebook, Settings
from bkmref.container import MAX_SIDE, Header
from conformance.generate.cases import Case, invalid, spliced, valid
from conformance.generate.dice import Dice
from conformance.generate.streams import classic, lzma

CLAUSES = {
    "lzma": "5.2 5.3 5.4 5.5 5.6 5.6.1 5.6.2 5.8",
    "cm": "5.2 5.3 5.4 5.5 5.7 5.7.1 5.7.2 5.7.3 5.7.4 5.8",
}
# Name, about, (width, height, channels, depth), and settings.
SHAPES = [
    ("one-pixel", "a block larger than the picture", (1, 1, 3, 8), Settings()),
    ("one-row", "blocks of one row", (23, 1, 3, 8), Settings(block=4, clusters=3, mean_clusters=5)),
    ("one-column", "blocks of one column", (1, 23, 1, 16), Settings(block=4, clusters=3, mean_clusters=5)),
    ("edge-under", "one pixel short of whole blocks", (14, 9, 3, 8), Settings(clusters=3, mean_clusters=5)),
    ("edge-exact", "whole blocks", (15, 10, 1, 8), Settings(clusters=4, mean_clusters=6)),
    ("edge-over", "one pixel past whole blocks", (16, 11, 3, 16), Settings(clusters=2, mean_clusters=7)),
    ("block-1", "blocks of one pixel", (9, 7, 3, 8), Settings(block=1, clusters=11, mean_clusters=13)),
    ("block-32", "the largest blocks", (33, 34, 1, 8), Settings(block=32, clusters=1, mean_clusters=3)),
    ("one-centre", "no labels are stored", (12, 12, 3, 8), Settings(clusters=1, mean_clusters=1)),
    (
        "many-centres",
        "labels of two bytes",
        (20, 17, 1, 8),
        Settings(block=1, clusters=256, mean_clusters=257),
    ),
    ("mean-blocks", "three tiers", (21, 17, 3, 8), Settings("cm", 2, 3, False, 0, 5, 4)),
    ("mean-block-1", "means in blocks of 1", (9, 9, 1, 16), Settings("cm", 2, 1, False, 0, 5, 6)),
    ("mean-block-32", "means in the largest blocks", (35, 3, 1, 8), Settings("cm", 1, 32, False, 0, 2, 2)),
    ("separate", "a codebook for each channel", (13, 10, 3, 8), Settings("cm", 3, 0, True, 0, 4, 3)),
    (
        "separate-grey",
        "separate_channels with one channel",
        (7, 7, 1, 8),
        Settings("cm", 3, 0, True, 0, 2, 2),
    ),
    (
        "regions",
        "regions at the edges are thinner than a block",
        (19, 20, 1, 8),
        Settings("cm", 3, 0, False, 3, 3, 4),
    ),
    ("every-option", "regions, planes and three tiers", (17, 9, 3, 16), Settings("cm", 2, 2, True, 2, 2, 3)),
    (
        "largest-settings",
        "region_cells, clusters and mean_clusters at their most",
        (5, 4, 1, 8),
        Settings("cm", 2, 32, False, MAX_SIDE, MAX_CLUSTERS, MAX_CLUSTERS),
    ),
]


def cases() -> Iterator[Case]:
    for coder in CODERS:
        for name, about, shape, settings in SHAPES:
            header = Header("classic", *shape)
            part = classic.part(Dice(name), header, replace(settings, coder=coder))
            yield valid(f"{coder}-{name}", CLAUSES[coder], about, header, {"colour": part})
        yield from _stream_faults(coder)
    yield _steady_labels()
    yield from _packets()
    yield from _settings_faults()
    yield from _payload_faults()


def _steady_labels() -> Case:
    """A weight gains 1 for each value that is as expected. The noisy second region makes counters collide."""
    dice, header = Dice("steady"), Header("classic", 361, 360, 1, 16)
    settings = Settings("cm", 1, region_cells=360, clusters=1, mean_clusters=200)
    books = classic.codebooks(dice, header, settings)
    labels = np.zeros((360, 360), np.int32)
    labels[-3:, 100:140] = dice.array(0, 1, 3, 40)
    books[1] = Codebook(books[1].centres[:2], labels)
    about = "nearly 2^17 equal labels: table_bits is 22, and counts and weights saturate"
    return valid("cm-steady", "5.7.1 5.7.4", about, header, {"colour": syntax.write(header, settings, books)})


def _free_labels(width: int, height: int) -> tuple[Header, bytes, lzma.Writer]:
    """A picture whose payload goes on with one byte for each pixel, which may have any value."""
    header = Header("classic", width, height, 1, 8)
    contents = classic.fullest(header, Settings("lzma", block=1, clusters=1, mean_clusters=256))
    return header, syntax.write_contents(contents), lzma.literals(bytes([0, 0, *range(256)]))


def _packets() -> Iterator[Case]:
    header, fields, writer = _free_labels(200, 100)
    lzma.improvise(Dice("packets"), writer, 258 + 200 * 100)
    about = "every kind of packet in every state, and an end marker of the greatest length"
    yield valid("lzma-packets", "5.5 5.6.2", about, header, {"colour": fields + writer.finish(lzma.LONGEST)})

    header, fields, writer = _free_labels(2**12, 2**11)
    while len(writer.payload) < 2**23 + 254:
        writer.repeat(0, min(lzma.LONGEST, 2**23 + 254 - len(writer.payload)))
    for make, name, about, distance in (
        (valid, "lzma-farthest", "a distance of dictionary_size - 1", 2**23 - 1),
        (invalid, "lzma-too-far", "a distance of dictionary_size", 2**23),
    ):
        ending = deepcopy(writer)
        ending.match(distance, 4)
        yield make(name, "5.6.2", about, header, {"colour": fields + ending.finish()})


def _stream_faults(coder: str) -> Iterator[Case]:
    header, settings = Header("classic", 6, 5, 1, 8), Settings(coder, 3, clusters=2, mean_clusters=3)
    fields = syntax.write_contents(classic.fullest(header, settings))
    stream = classic.part(Dice("stream"), header, settings)[len(fields) :]
    one_more = (int.from_bytes(stream) + 1).to_bytes(len(stream))
    for name, clauses, about, changed in (
        ("first-byte", "5.5", "the stream's first byte is 1", spliced(stream, 0, b"\1")),
        ("code-start", "5.5", "code starts at 2^32 - 1", spliced(stream, 1, b"\xff" * 4)),
        ("code-end", "5.5" if coder == "cm" else "5.6.2 5.5", "code ends at 1", one_more),
        ("cut", "1.3 5.5", "the stream's last byte is missing", stream[:-1]),
        ("cut-early", "1.3 5.5", "the stream has only 8 bytes", stream[:8]),
        ("followed", "5.5", "a zero byte follows the stream", stream + b"\0"),
    ):
        yield invalid(f"{coder}-{name}", clauses, about, header, {"colour": fields + changed})
    header = Header("classic", 2**14, 2**14, 1, 8)
    fields = syntax.write_contents(classic.fullest(header, Settings(coder, 1, clusters=2, mean_clusters=2)))
    about = "5 bytes claim 2^29 values"
    yield invalid(f"{coder}-false-claim", "5.4", about, header, {"colour": fields + bytes(5)})


def _settings_faults() -> Iterator[Case]:
    """Where it can be, the rest of the file is what a decoder without the check would want."""
    header, good = Header("classic", 6, 5, 1, 8), Settings("cm", 3, clusters=2, mean_clusters=3)

    def part(settings: Settings = good, header: Header = header) -> bytes:
        return classic.part(Dice("settings"), header, settings)

    def overfull(clusters: int, mean_clusters: int, counts: list[int]) -> bytes:
        settings = replace(good, clusters=clusters, mean_clusters=mean_clusters)
        contents = replace(classic.fullest(header, settings), counts=counts)
        arrays = contents.arrays()
        values = [np.zeros(array.shape, np.int32) for array in arrays]
        return syntax.write_contents(contents) + stages.write_cm(arrays, values)

    for name, clause, about, body in (
        ("coder-2", "5.2", "coder is 2", spliced(part(), 0, b"\2")),
        ("block-0", "5.2", "block is 0", spliced(part(), 1, b"\0")),
        ("block-33", "5.2", "block is 33", part(replace(good, block=33))),
        ("mean-block-33", "5.2", "mean_block is 33", part(replace(good, mean_block=33))),
        ("separate-2", "5.2", "separate_channels is 2", spliced(part(), 3, b"\2")),
        ("region-cells", "5.2", "region_cells is 2^24 + 1", part(replace(good, region_cells=MAX_SIDE + 1))),
        ("clusters-0", "5.2", "clusters is 0", spliced(part(), 5, b"\0")),
        ("clusters-65537", "5.2", "clusters is 65537", part(replace(good, clusters=MAX_CLUSTERS + 1))),
        ("mean-clusters-0", "5.2", "mean_clusters is 0", spliced(part(), 6, b"\0")),
        ("mean-clusters-65537", "5.2", "mean_clusters is 65537", part(replace(good, mean_clusters=65537))),
        ("centres-0", "5.3", "centre_count is 0", spliced(part(), 7, b"\0")),
        ("centres-over-clusters", "5.3", "centre_count is over clusters", overfull(2, 3, [3, 3])),
        ("centres-over-mean-clusters", "5.3", "centre_count is over mean_clusters", overfull(3, 2, [3, 3])),
        ("centres-over-labels", "5.3", "centre_count is over rows * columns", overfull(9, 9, [5, 4])),
    ):
        yield invalid(name, clause, about, header, {"colour": body})
    header = Header("classic", 16385, 1, 1, 8)
    fields = syntax.write_contents(classic.fullest(header, Settings("lzma", 1, region_cells=1)))
    writer = lzma.literals(b"\0")
    for _ in range(3 * 16385 // 7):  # 7 divides the other 49154 bytes
        writer.repeat(0, 7)
    yield invalid("regions-16385", "5.3", "16385 regions", header, {"colour": fields + writer.finish()})


def _payload_faults() -> Iterator[Case]:
    header = Header("classic", 2, 2, 1, 8)
    fields = syntax.write_contents(classic.fullest(header, Settings("lzma", 1, clusters=1, mean_clusters=3)))
    payload = bytes([7, 0, 10, 20, 30, 0, 1, 2, 2])  # a residual of two bytes, three means, four labels

    def ending(start: bytes, distance: int, count: int) -> bytes:
        writer = lzma.literals(start)
        writer.match(distance, count)
        return writer.finish()

    empty = lzma.Writer()
    empty.repeat(0, 1)
    for byte in payload[1:]:
        empty.literal(byte)
    for name, clause, about, stream in (
        ("label-over", "5.6.1", "a label equals centre_count", lzma.literals(payload[:-1] + b"\3").finish()),
        (
            "centre-over",
            "5.6.1",
            "a centre's value equals limit",
            lzma.literals(b"\0\2" + payload[2:]).finish(),
        ),
        ("payload-short", "5.6.2", "the payload lacks a byte", lzma.literals(payload[:-1]).finish()),
        ("payload-long", "5.6.2", "the payload has a byte more", lzma.literals(payload + b"\0").finish()),
        ("match-overruns", "5.6.2", "a match runs past the payload's end", ending(payload[:-1], 0, 2)),
        (
            "match-before-start",
            "5.6.2",
            "a match starts one byte before the payload",
            ending(payload[:-2], 7, 2),
        ),
        ("repeat-first", "5.6.2", "the first packet is a repeat", empty.finish()),
        ("no-end-marker", "1.3 5.6.2", "the end marker is missing", lzma.literals(payload).stream()),
    ):
        yield invalid(f"lzma-{name}", clause, about, header, {"colour": fields + stream})
