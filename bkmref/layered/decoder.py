"""Clause 4.12: decodes the layers from coarse to fine, each only as far as a window needs it."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bkmref.arguments import Pixels
from bkmref.container import File, Header, Part
from bkmref.errors import InvalidFileError
from bkmref.kernels import layered as kernel
from bkmref.kernels.layered_data import Fault, Region, SectionError, Tokens
from bkmref.layered import syntax
from bkmref.layered.book import Book, book_of_file
from bkmref.layered.syntax import Parameters, Section
from bkmref.parallel import map_threads
from bkmref.window import Window, average

FAULTS = {
    Fault.STREAM: "its rANS stream does not start or end as it must (byte {}, clause 3.1)",
    Fault.WAKE: "it wakes a block past the last one asleep (byte {}, clause 4.9)",
}
THREADS_FROM = (
    2**19
)  # samples in a window of a layer. Below that, starting a thread takes longer than the work

Summary = NDArray[np.int8] | None


class Layout(NamedTuple):
    """Everything about a layered picture but its tokens."""

    header: Header
    part: Part
    parameters: Parameters
    sections: list[list[Section]]
    book: Book

    def grid(self, layer: int) -> tuple[int, int, int]:
        """A layer's planes, and its rows and columns of blocks."""
        return self.header.colours, *syntax.grid(self.header.width, self.header.height, layer)


def read_layout(file: File) -> Layout:
    part = file.parts["colour"]
    reader = part.reader()
    parameters = syntax.read_parameters(reader, file.header)
    book = book_of_file(parameters.book, file.parts.get("shapes"), file.parts.get("frequencies"))
    return Layout(file.header, part, parameters, syntax.read_sections(reader, file.header, parameters), book)


def decode(file: File, window: Window, threads: int) -> Pixels:
    return decode_layers(read_layout(file), 0, window, threads)


def decode_reduced(file: File, window: Window, reduce: int, threads: int) -> Pixels:
    """Clause 4.13: stops as many layers early as the file allows, and averages from there."""
    layout = read_layout(file)
    halvings = min(reduce.bit_length(), len(layout.sections))
    last = max(n for n in range(halvings) if n == 0 or layout.parameters.true_layers >> n & 1)
    _, _, width, height = Window(0, 0, file.header.width, file.header.height).reduced(1 << last)
    pixels = decode_layers(layout, last, window.enlarged(reduce >> last, width, height), threads)
    return average(pixels, reduce >> last)


def describe(file: File) -> dict[str, Any]:
    _, _, parameters, sections, book = read_layout(file)
    return {
        "book": "carried" if "shapes" in file.parts or "frequencies" in file.parts else parameters.book,
        "shapes": len(book.shapes),
        "layers": len(sections),
        "tile_size": 4 << parameters.tile_bits,
        "step": parameters.step,
        "range": [parameters.colour.low, parameters.colour.high],
        "layer_bytes": [sum(section.size for section in layer) for layer in sections],
    }


def decode_layers(layout: Layout, last: int, window: Window, threads: int) -> Pixels:
    """The pixels of a window of layer `last`."""
    windows = {last: window}
    for layer in range(last + 1, len(layout.sections)):
        _, rows, columns = layout.grid(layer)
        windows[layer] = windows[layer - 1].around(4, 2, 4 * columns, 4 * rows)
    parent, parent_summary = None, None
    for layer, window in reversed(windows.items()):
        planes, rows, columns = layout.grid(layer)
        if layer == last:
            samples, summary = np.empty((*window.shape, planes), layout.header.dtype), None
        else:
            samples = np.empty((planes, *window.shape), np.int16)
            summary = np.empty((planes, 3, rows, columns), np.int8)
        region = Region(samples, window)
        _decode_layer(layout, layer, parent, parent_summary, region, summary, threads)
        parent, parent_summary = region, summary
    return samples


def parse_tile_row(
    layout: Layout, layer: int, tiles: Window, tile_row: int, parent_summary: Summary, summary: Summary
) -> Tokens:
    """The tokens of one row of the window `tiles`."""
    _, rows, columns = grid = layout.grid(layer)
    size = 1 << layout.parameters.tile_bits
    first = tile_row * -(-columns // size)
    sections = layout.sections[layer][first + tiles.left : first + tiles.right]
    box = Window(tiles.left, tile_row, tiles.right, tile_row + 1).enlarged(size, columns, rows)
    data = np.frombuffer(layout.part.body, np.uint8)
    try:
        return kernel.parse_tiles(
            layout.book.tables, data, sections, layer, grid, size, box, parent_summary, summary
        )
    except SectionError as error:
        problem = FAULTS[error.fault].format(layout.part.start + sections[error.index].start)
        tile = first + tiles.left + error.index
        raise InvalidFileError(f"invalid file: in tile {tile} of layer {layer}, {problem}") from None


def _decode_layer(
    layout: Layout,
    layer: int,
    parent: Region | None,
    parent_summary: Summary,
    region: Region,
    summary: Summary,
    threads: int,
) -> None:
    """Rows of tiles are decoded apart. Tokens reach across their edges, so the seams are rendered last."""
    parameters, window = layout.parameters, region.window
    planes, rows, columns = layout.grid(layer)
    side = 4 << parameters.tile_bits
    tiles = window.around(2, side, -(-4 * columns // side), -(-4 * rows // side))
    colour = parameters.colour if summary is None else None
    steps = parameters.steps(layer)

    def render(tokens: Tokens, top: int, bottom: int) -> None:
        top, bottom = max(top, window.top), min(bottom, window.bottom)
        if top < bottom:
            kernel.render(layout.book.tables, tokens, steps, parent, region, top, bottom, colour)

    if tiles.shape[0] == 1:
        render(
            parse_tile_row(layout, layer, tiles, tiles.top, parent_summary, summary),
            window.top,
            window.bottom,
        )
        return

    def decode_tile_row(row: int) -> tuple[Tokens, Tokens]:
        tokens = parse_tile_row(layout, layer, tiles, row, parent_summary, summary)
        render(tokens, side * row + 2 * (row > tiles.top), side * (row + 1) - 2 * (row + 1 < tiles.bottom))
        return _block_row(tokens, 0, planes), _block_row(
            tokens, (len(tokens.starts) - 1) // planes - 1, planes
        )

    threads = threads if window.shape[0] * window.shape[1] >= THREADS_FROM else 1
    for (_, above), (below, _) in pairwise(
        map_threads(decode_tile_row, range(tiles.top, tiles.bottom), threads)
    ):
        starts = np.concatenate([above.starts[:-1], below.starts + above.starts[-1]])
        seam = Tokens(above.first_row, starts, np.concatenate([above.items, below.items]))
        render(seam, 4 * below.first_row - 2, 4 * below.first_row + 2)


def _block_row(tokens: Tokens, row: int, planes: int) -> Tokens:
    starts = tokens.starts[row * planes : (row + 1) * planes + 1]
    return Tokens(tokens.first_row + row, starts - starts[0], tokens.items[starts[0] : starts[-1]].copy())
