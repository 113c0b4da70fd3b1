"""Classic parts with random codebooks, whose sums often saturate."""

import numpy as np

from bkmref.classic import stages, syntax
from bkmref.classic.layout import CODERS, MEANS, Codebook, Settings, slots
from bkmref.container import Header
from conformance.generate.dice import Dice
from conformance.generate.streams import lzma


def codebooks(dice: Dice, header: Header, settings: Settings) -> list[Codebook]:
    """Each has the most centres that it may. About one residual in eight is from the whole legal range."""
    made, size = [], 1 << header.depth
    for slot in slots(header, settings):
        shape = slot.most_centres, *slot.centre_shape
        if slot.tier == MEANS:
            centres = dice.array(0, size - 1, *shape)
        else:
            wild = dice.array(-size - size // 4, size + size // 4, *shape).clip(-size, size - 1)
            centres = np.where(dice.array(0, 7, *shape), dice.array(-size // 16, size // 16, *shape), wild)
        labels = dice.array(0, slot.most_centres - 1, *slot.grid)
        made.append(Codebook(centres.astype(np.int32), labels.astype(np.int32)))
    return made


def random_part(dice: Dice, header: Header) -> bytes:
    block = dice.pick(1, 2, 3, 4, 5, 8, dice.integer(1, 32))
    settings = Settings(
        coder=dice.pick(*CODERS),
        block=block,
        mean_block=dice.pick(0, 0, 1, 2, dice.integer(1, 32)),
        separate_channels=dice.one_in(3),
        region_cells=dice.pick(0, 0, 0, dice.integer(1, 3) + 12 // block),
        clusters=dice.pick(1, 2, 3, dice.integer(1, 1 + 300 // block**2)),
        mean_clusters=dice.pick(1, 2, 5, dice.integer(1, 300)),
    )
    return syntax.write(header, settings, codebooks(dice, header, settings))


def part(dice: Dice, header: Header, settings: Settings) -> bytes:
    """The same bytes with any liblzma."""
    books = codebooks(dice, header, settings)
    if settings.coder == "cm":
        return syntax.write(header, settings, books)
    contents = fullest(header, settings)
    payload = stages.payload(contents.arrays(), syntax.values_of(contents, books))
    return syntax.write_contents(contents) + lzma.literals(payload).finish()


def fullest(header: Header, settings: Settings) -> syntax.Contents:
    every = list(slots(header, settings))
    return syntax.Contents(header, settings, every, [slot.most_centres for slot in every])
