"""Clause 4.2: reads and writes the fields of the colour part, and writes its sections."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, islice
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from bkmref import kernels
from bkmref.container import Header
from bkmref.fields import Reader, varint
from bkmref.kernels.layered_data import Blocks, Colour, Integers, Tables
from bkmref.layered.geometry import grid, tiles
from bkmref.parallel import map_threads
from bkmref.window import Window

Result = TypeVar("Result")

MAX_LAYERS = 8
MAX_STEP = 32767
STATES = (1, 4, 8, 16)
# The codes in a section from which it gets the next number of states. Each costs three bytes and saves time.
MORE_STATES = (800, 4000, 12000)


class Parameters(NamedTuple):
    book: int
    tile_bits: int
    colour: Colour
    step: int
    layer_scales: Sequence[int]
    plane_scales: Sequence[int]
    true_layers: int  # a bit for each layer whose picture is a fair reduction

    def steps(self, layer: int) -> list[int]:
        """Each plane's step."""
        scaled = self.step * self.layer_scales[layer]
        return [min(max(scaled * scale >> 10 + layer, 1), MAX_STEP) for scale in self.plane_scales]


Section = tuple[int, int, int]
"""Where it starts in the colour part, its size, and its number of states."""


def read_parameters(reader: Reader, header: Header) -> Parameters:
    book = reader.varint("book")
    layers = reader.within("layers", reader.unsigned("layers"), 1, MAX_LAYERS, "4.2")
    tile_bits = reader.within("tile_bits", reader.unsigned("tile_bits"), 3, 7, "4.2")
    low, high = 0, 255
    if header.depth == 16:
        low = reader.unsigned("low", 2)
        high = reader.within("high", reader.unsigned("high", 2), low, 65535, "4.2")
    colours = header.colours
    mean = tuple([reader.unsigned("mean", header.depth // 8) for _ in range(colours)])
    matrix = tuple(reader.take("matrix", colours**2).cast("b"))
    reader.within("matrix", min(matrix), -127, 127, "4.2")
    return Parameters(
        book,
        tile_bits,
        Colour(header.depth, low, high, mean, matrix),
        step=reader.unsigned("step", 2),
        layer_scales=bytes(reader.take("layer_scale", layers)),
        plane_scales=bytes(reader.take("plane_scale", colours)),
        true_layers=reader.unsigned("true_layers"),
    )


def read_sections(reader: Reader, header: Header, parameters: Parameters) -> list[list[Section]]:
    """Each layer's sections, finest layer first. In the file the coarsest comes first."""
    counts = [
        math.prod(grid(header.width, header.height, layer + parameters.tile_bits))
        for layer in range(len(parameters.layer_scales))
    ]
    fields = [reader.varint("section") for _ in range(sum(counts))]
    sizes = [field >> 2 << 1 for field in fields]
    starts = accumulate(sizes, initial=reader.position)
    sections = zip(starts, sizes, [STATES[field & 3] for field in fields], strict=False)
    reader.take("the sections", sum(sizes))
    reader.finish("4.2")
    return [list(islice(sections, count)) for count in reversed(counts)][::-1]


def write(parameters: Parameters, sections: Sequence[tuple[bytes, int]]) -> bytes:
    """The colour part. Each section comes with its number of states, in the file's order."""
    depth, low, high, mean, matrix = parameters.colour
    return b"".join(
        [
            varint(parameters.book),
            bytes([len(parameters.layer_scales), parameters.tile_bits]),
            np.array((low, high, *mean) if depth == 16 else mean, f"<u{depth // 8}").tobytes(),
            np.array(matrix, np.int8).tobytes(),
            parameters.step.to_bytes(2, "little"),
            bytes([*parameters.layer_scales, *parameters.plane_scales, parameters.true_layers]),
            *(varint(2 * len(stream) + STATES.index(states)) for stream, states in sections),
            *(stream for stream, _ in sections),
        ]
    )


def write_sections(
    tables: Tables, layers: Sequence[Blocks], tile_bits: int, threads: int = 1, states: int | None = None
) -> list[tuple[bytes, int]]:
    """The sections that hold the tokens of `layers`, finest first. A tile with none gets an empty one."""
    kernel = kernels.resolve(kernels.layered)

    def pack(codes: NDArray[np.uint32], empty: bool) -> tuple[bytes, int]:
        count = states or STATES[bisect(MORE_STATES, len(codes))]
        return (b"", 1) if empty else (kernel.pack_symbols(tables, codes, count), count)

    return map_codes(pack, tables, layers, tile_bits, threads)


def map_codes(
    function: Callable[[NDArray[np.uint32], bool], Result],
    tables: Tables,
    layers: Sequence[Blocks],
    tile_bits: int,
    threads: int,
) -> list[Result]:
    """Calls `function` with each tile's codes and whether it is empty, in the order of the sections."""
    kernel = kernels.resolve(kernels.layered)

    def list_tile(layer: int, parent: Integers | None, summary: Integers, box: Window) -> Result:
        codes = kernel.list_symbols(tables, layers[layer], layer, box, parent, summary)
        return function(codes, not summary[:, 0][box.slices()].any())

    results, parent = [], None
    for layer in reversed(range(len(layers))):
        planes, rows, columns = layers[layer].counts.shape
        summary = np.empty((planes, 3, rows, columns), np.int8)
        boxes = tiles(rows, columns, 1 << tile_bits)
        results += map_threads(partial(list_tile, layer, parent, summary), boxes, threads)
        parent = summary
    return results
