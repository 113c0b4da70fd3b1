"""Clauses 5.2 to 5.4: reads and writes the colour part, given explicit settings and codebooks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bkmref.classic import stages
from bkmref.classic.layout import (
    CODERS,
    MAX_BLOCK,
    MAX_CLUSTERS,
    MAX_REGIONS,
    MEANS,
    Codebook,
    Settings,
    Slot,
    Values,
    slots,
)
from bkmref.classic.stages import Array
from bkmref.container import MAX_SIDE, File, Header
from bkmref.fields import Reader, varint


@dataclass(frozen=True)
class Contents:
    """All that stands before the stream: the settings, and each codebook's slot and `centre_count`."""

    header: Header
    settings: Settings
    slots: Sequence[Slot]
    counts: Sequence[int]

    def arrays(self) -> list[Array]:
        """Clause 5.4: every codebook's centres, and then every codebook's labels."""
        pairs, depth = list(zip(self.slots, self.counts, strict=True)), self.header.depth
        return [
            *(Array((n, *s.centre_shape), 1 << depth + (s.tier != MEANS), s.tier) for s, n in pairs),
            *(Array(slot.grid, count, slot.tier) for slot, count in pairs),
        ]


def write(header: Header, settings: Settings, codebooks: Sequence[Codebook]) -> bytes:
    """The body of the colour part. There is one codebook for each of `layout.slots`."""
    contents = Contents(header, settings, list(slots(header, settings)), [len(c.centres) for c in codebooks])
    stage = stages.write_lzma if settings.coder == "lzma" else stages.write_cm
    return write_contents(contents) + stage(contents.arrays(), values_of(contents, codebooks))


def write_contents(contents: Contents) -> bytes:
    s = contents.settings
    varints = (s.region_cells, s.clusters, s.mean_clusters, *contents.counts)
    return bytes([CODERS.index(s.coder), s.block, s.mean_block, s.separate_channels]) + b"".join(
        map(varint, varints)
    )


def values_of(contents: Contents, codebooks: Sequence[Codebook]) -> list[Values]:
    """The unsigned values of `contents.arrays()`."""
    offsets = (_offset(contents.header, slot) for slot in contents.slots)
    centres = [
        np.add(c.centres, offset, dtype=np.int32) for c, offset in zip(codebooks, offsets, strict=True)
    ]
    return [*centres, *(np.ascontiguousarray(c.labels, np.int32) for c in codebooks)]


def read(file: File) -> tuple[Contents, list[Codebook]]:
    reader = file.parts["colour"].reader()
    contents = read_contents(file.header, reader)
    arrays = contents.arrays()
    claimed = sum(array.size for array in arrays)
    if claimed > stages.VALUES_PER_BYTE * reader.remaining:
        reader.take("stream", claimed)  # raises the error for a file that ends too soon
    values = (stages.read_lzma if contents.settings.coder == "lzma" else stages.read_cm)(arrays, reader)
    return contents, [
        Codebook(centres - _offset(file.header, slot), labels)
        for slot, centres, labels in zip(contents.slots, values, values[len(contents.slots) :], strict=False)
    ]


def read_contents(header: Header, reader: Reader) -> Contents:
    """Clauses 5.2 and 5.3."""

    def byte(field: str, low: int, high: int) -> int:
        return reader.within(field, reader.unsigned(field), low, high, "5.2")

    def number(field: str, low: int, high: int, clause: str = "5.2") -> int:
        return reader.within(field, reader.varint(field), low, high, clause)

    settings = Settings(
        coder=CODERS[byte("coder", 0, len(CODERS) - 1)],
        block=byte("block", 1, MAX_BLOCK),
        mean_block=byte("mean_block", 0, MAX_BLOCK),
        separate_channels=bool(byte("separate_channels", 0, 1)),
        region_cells=number("region_cells", 0, MAX_SIDE),
        clusters=number("clusters", 1, MAX_CLUSTERS),
        mean_clusters=number("mean_clusters", 1, MAX_CLUSTERS),
    )
    reader.within("the number of regions", settings.region_count(header), 1, MAX_REGIONS, "5.3")
    found, counts = [], []
    for slot in slots(header, settings):
        found.append(slot)
        counts.append(number("centre_count", 1, slot.most_centres, "5.3"))
    return Contents(header, settings, found, counts)


def _offset(header: Header, slot: Slot) -> int:
    return 0 if slot.tier == MEANS else 1 << header.depth
