"""Encodes at one quality, or searches the scale of quality for a size or a PSNR."""

import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from bkmref import container
from bkmref.arguments import Pixels
from bkmref.errors import ArgumentError
from bkmref.layered import decoder, syntax
from bkmref.layered.book import STANDARD, read_book, standard_book
from bkmref.layered.colour import choose_colour
from bkmref.layered.exact import exp2, log2
from bkmref.layered.pyramid import Pyramid
from bkmref.layered.search import build_search
from bkmref.layered.settings import EFFORTS, QUALITY_SCALE, step_exponent, tune_at
from bkmref.metrics import psnr, squared_error
from bkmref.window import Window

FINEST, COARSEST = QUALITY_SCALE[-1][1], QUALITY_SCALE[0][1]
ATTEMPTS = 16
LOG2_OF_10 = 3.321928094887362


def encode(
    pixels: Pixels,
    wrap: Callable[[Mapping[str, bytes]], bytes],
    quality: float,
    effort: int,
    tune: str,
    max_bytes: int | None,
    min_psnr: float | None,
    own_book: bytes | str | os.PathLike[str] | None,
    threads: int,
) -> bytes:
    """`wrap` makes the whole file from this profile's parts."""
    book, carried = standard_book(STANDARD), {}
    if own_book is not None:
        if not isinstance(own_book, bytes | str | os.PathLike):
            raise ArgumentError(f"book must be bytes or a path, not {type(own_book).__name__}")
        standard, book = (
            book,
            read_book(own_book if isinstance(own_book, bytes) else Path(own_book).read_bytes()),
        )
        if book != standard:
            carried = {"shapes": book.shapes_part, "frequencies": book.frequencies_part}
    colour, plan = choose_colour(pixels), EFFORTS[effort]
    search = build_search(book, plan.cells, plan.list_size, plan.atom_price)

    def encode_at(exponent: float) -> bytes:
        pyramid = Pyramid(pixels, colour, exp2(exponent), tune_at(tune, exponent), threads)
        for number, heat in enumerate(plan.heats):
            pyramid.improve(
                book.tables, search, heat, number >= len(plan.heats) - plan.swaps, plan.coarse_heat
            )
        parameters = pyramid.parameters._replace(true_layers=pyramid.true_layers())
        layers = [layer.blocks for layer in pyramid.layers]
        del pyramid
        sections = syntax.write_sections(book.tables, layers, parameters.tile_bits, threads)
        return wrap({**carried, "colour": syntax.write(parameters, sections)})

    def decoded(data: bytes) -> Pixels:
        back = decoder.decode(container.read(data), Window(0, 0, pixels.shape[1], len(pixels)), threads)
        return back if back.shape[2] == 3 else back[..., 0]

    original = pixels if pixels.shape[2] == 3 else pixels[..., 0]
    if max_bytes is not None:
        # Doubling the step roughly halves the size.
        met, data = _seek(
            encode_at, lambda data: log2(max_bytes / len(data)), step_exponent(75), 1, COARSEST, FINEST
        )
        if not met:
            raise ArgumentError(
                f"max_bytes is {max_bytes}, but the smallest file of this picture takes {len(data)}"
            )
        return data
    if min_psnr is not None:
        # Doubling the step roughly trebles the squared error.
        most = log2(pixels.size * (2**colour.depth - 1) ** 2) - min_psnr / 10 * LOG2_OF_10
        met, data = _seek(
            encode_at,
            lambda data: most - 1 / 4096 - log2(squared_error(original, decoded(data)) or 2**-80),
            step_exponent(75),
            -1.6,
            FINEST,
            COARSEST,
        )
        if not met:
            best = math.floor(100 * psnr(original, decoded(data))) / 100
            raise ArgumentError(
                f"min_psnr is {min_psnr:g}, but this picture reaches {best} dB, or else is lossless"
            )
        return data
    return encode_at(step_exponent(quality) + plan.step_shift)


def _seek(
    encode_at: Callable[[float], bytes],
    slack: Callable[[bytes], float],
    exponent: float,
    slope: float,
    safest: float,
    boldest: float,
) -> tuple[bool, bytes]:
    """The file that meets a target with the least slack, or else the nearest miss, and whether it is met.

    Slack is in octaves. It changes by about `slope` with the step's exponent, and is largest at `safest`.
    """
    met: tuple[float, float, bytes] | None = None
    missed: tuple[float, float, bytes] | None = None
    for attempt in range(ATTEMPTS):
        data = encode_at(exponent)
        spare = slack(data)
        if spare >= 0:
            met = exponent, spare, data
        else:
            missed = exponent, spare, data
        if 0 <= spare < 0.012 or exponent == (boldest if spare >= 0 else safest):
            break
        if met and missed:
            if abs(met[0] - missed[0]) < 0.004:
                break
            share = (met[1] - 0.005) / (met[1] - missed[1])
            exponent = met[0] + (missed[0] - met[0]) * min(max(share, 0.1), 0.9)
        else:  # ever longer strides, until the target lies between two attempts
            exponent -= (spare - 0.005) / slope * max(1, 2 ** (attempt - 2))
            exponent = min(max(exponent, FINEST), COARSEST)
    result = met or missed
    assert result
    return met is not None, result[2]
