"""Clause 4.12: decodes the layers from coarse to fine, each only as far as a window needs it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bkmref import kernels
from bkmref.arguments import Pixels
from bkmref.container import File, Header, Part
from bkmref.errors import InvalidFileError
from bkmref.kernels.layered_data import Fault, Region, SectionError, Tokens
from bkmref.layered import geometry, syntax
from bkmref.layered.book import Book, book_of_file
from bkmref.layered.geometry import Stage, TileRow
from bkmref.layered.syntax import Parameters, Section
from bkmref.parallel import map_threads
from bkmref.window import Window, average

FAULTS = {
    Fault.STREAM: "its rANS stream does not start or end as it must (byte {}, clause 3.1)",
    Fault.WAKE: "it wakes a block past the last one asleep (byte {}, clause 4.9)",
}
# With less work than this in a layer, starting a thread takes longer. A byte takes as long as 32 samples.
THREADS_FROM = 700_000

Summary = NDArray[np.int8] | None


class Layout(NamedTuple):
    """Everything about a layered picture but its tokens."""

    header: Header
    part: Part
    parameters: Parameters
    sections: list[list[Section]]
    book: Book

    def stages(self, last: int, window: Window) -> list[Stage]:
        size = self.header.width, self.header.height
        return geometry.stages(*size, len(self.sections), self.parameters.tile_bits, last, window)


def read_layout(file: File) -> Layout:
    part = file.parts["colour"]
    reader = part.reader()
    parameters = syntax.read_parameters(reader, file.header)
    book = book_of_file(parameters.book, file.parts.get("shapes"), file.parts.get("frequencies"))
    return Layout(file.header, part, parameters, syntax.read_sections(reader, file.header, parameters), book)


def decode(file: File, window: Window, threads: int, reduce: int = 1, padded: bool = False) -> Pixels:
    """`window` is in reduced pixels. Stops as many layers early as the file allows (clause 4.13).

    With `padded`, 8-bit RGB gets an opaque fourth channel, which costs less here than in a copy.
    """
    layout, last = read_layout(file), 0
    if reduce > 1:
        halvings = min(reduce.bit_length(), len(layout.sections))
        last = max(n for n in range(halvings) if n == 0 or layout.parameters.true_layers >> n & 1)
        _, _, width, height = Window(0, 0, file.header.width, file.header.height).reduced(1 << last)
        window = window.enlarged(reduce >> last, width, height)
    decoder = LayerDecoder(layout, padded)
    for stage in layout.stages(last, window):
        decoder.start(stage, stage.layer == last)
        if len(stage.tile_rows) == 1:
            decoder.render(decoder.parse(stage.tile_rows[0]), stage.window.top, stage.window.bottom)
        else:
            _decode_tile_rows(decoder, threads)
    return average(decoder.region.samples, reduce >> last)


def describe(file: File) -> dict[str, Any]:
    _, _, parameters, sections, book = read_layout(file)
    return {
        "book": "carried" if "shapes" in file.parts or "frequencies" in file.parts else parameters.book,
        "shapes": len(book.shapes),
        "layers": len(sections),
        "tile_size": 4 << parameters.tile_bits,
        "step": parameters.step,
        "range": [parameters.colour.low, parameters.colour.high],
        "layer_bytes": [sum(size for _, size, _ in layer) for layer in sections],
    }


class LayerDecoder:
    """Works on one layer after another, and keeps of each what the next needs."""

    stage: Stage
    region: Region

    def __init__(self, layout: Layout, padded: bool = False) -> None:
        self.layout, self.tables, self.planes = layout, layout.book.tables, layout.header.colours
        self.kernel, self.data = kernels.resolve(kernels.layered), np.frombuffer(layout.part.body, np.uint8)
        self.channels = self.planes + (padded and (self.planes, layout.header.depth) == (3, 8))
        self.parent: Region | None = None
        self.summary: Summary = None

    def start(self, stage: Stage, last: bool) -> None:
        """Moves on to the next finer layer. The last one is rendered as pixels, and the others as planes."""
        if self.summary is not None:
            self.parent = self.region
        self.stage, self.parent_summary = stage, self.summary
        self.steps = self.layout.parameters.steps(stage.layer)
        self.colour = self.layout.parameters.colour if last else None
        if last:
            samples, self.summary = (
                np.empty((*stage.window.shape, self.channels), self.layout.header.dtype),
                None,
            )
        else:
            samples = np.empty((self.planes, *stage.window.shape), np.int16)
            self.summary = np.empty((self.planes, 3, *stage.grid), np.int8)
        self.region = Region(samples, stage.window)

    def parse(self, tiles: TileRow) -> Tokens:
        layer, size = self.stage.layer, 1 << self.layout.parameters.tile_bits
        sections, grid = self.layout.sections[layer][tiles.sections], (self.planes, *self.stage.grid)
        try:
            return self.kernel.parse_tiles(
                self.tables,
                self.data,
                sections,
                layer,
                grid,
                size,
                tiles.box,
                self.parent_summary,
                self.summary,
            )
        except SectionError as error:
            problem = FAULTS[error.fault].format(self.layout.part.start + sections[error.index][0])
            tile = tiles.sections.start + error.index
            raise InvalidFileError(f"invalid file: in tile {tile} of layer {layer}, {problem}") from None

    def render(self, tokens: Tokens, top: int, bottom: int, above: Tokens | None = None) -> None:
        if top < bottom:
            self.kernel.render(
                self.tables, tokens, above, self.steps, self.parent, self.region, top, bottom, self.colour
            )


def _decode_tile_rows(decoder: LayerDecoder, threads: int) -> None:
    """Rows of tiles are decoded apart. Tokens reach across their edges, so a seam waits for both sides."""
    layer, _, window, tile_rows = decoder.stage
    sections = decoder.layout.sections[layer][tile_rows[0].sections.start : tile_rows[-1].sections.stop]
    work = math.prod(window.shape) + 32 * sum(size for _, size, _ in sections)
    waiting: dict[int, Tokens] = {}  # by the row of blocks under a seam
    ends = {tile_rows[0].box.top, tile_rows[-1].box.bottom}

    def decode_row(tiles: TileRow) -> None:
        tokens = decoder.parse(tiles)
        decoder.render(tokens, tiles.top, tiles.bottom)
        for seam in {tiles.box.top, tiles.box.bottom} - ends:
            if waiting.setdefault(seam, tokens) is not tokens:  # one step, so only one thread comes second
                above, below = (waiting.pop(seam), tokens)[:: 1 if seam == tiles.box.top else -1]
                decoder.render(below, max(4 * seam - 2, window.top), min(4 * seam + 2, window.bottom), above)

    map_threads(decode_row, tile_rows, threads if work >= THREADS_FROM else 1)
