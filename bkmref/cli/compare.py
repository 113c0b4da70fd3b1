"""Compares two pictures, either of which may be a .bkm file, by PSNR, MS-SSIM and SSNR.

Pictures of different sizes get SSNR alone. Samples are compared as stored: colour profiles are not applied.
"""

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

import bkmref
from bkmref.arguments import Pixels
from bkmref.cli import console, options
from bkmref.cli.console import Exit, UsageError
from bkmref.similarity.recipe import RECIPES

EXAMPLES = """
bkmref compare photo.png photo.bkm
bkmref compare one.jpg other.jpg --recipe fast --json
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a picture, or - for standard input")
    parser.add_argument("b", metavar="B", help="another")
    parser.add_argument("--recipe", choices=RECIPES, default="paper", help="SSNR's recipe (default: paper)")
    parser.add_argument(
        "--peak", type=float, metavar="N", help="white, for PSNR and MS-SSIM (default: 255 or 65535)"
    )
    options.add(parser, "--json", "--frame", "--max-pixels", "--threads")


def run(arguments: Namespace) -> int:
    if arguments.a == arguments.b == options.PIPE:
        raise UsageError("only one of the pictures can come from standard input")
    a, b = _alike(*(options.read_picture(name, arguments).pixels for name in (arguments.a, arguments.b)))
    result: dict[str, Any] = {"psnr": None, "ms_ssim": None, "ssnr": None, "recipe": arguments.recipe}
    lines = []
    if a.shape == b.shape:
        result["psnr"] = bkmref.psnr(a, b, peak=arguments.peak)
        result["ms_ssim"] = bkmref.ms_ssim(a, b, peak=arguments.peak)
        lines += ["PSNR     {psnr:.2f} dB", "MS-SSIM  {ms_ssim:.5f}"]
    else:
        lines += [f"PSNR and MS-SSIM need one size, not {_size(a)} and {_size(b)}"]
    patch = RECIPES[arguments.recipe].patch
    if a.shape == b.shape and min(a.shape[:2]) < patch:
        lines += [f"SSNR needs at least {patch}x{patch} pixels, not {_size(a)}"]
    else:
        result["ssnr"] = bkmref.ssnr(a, b, recipe=arguments.recipe, threads=arguments.threads)
        lines += ["SSNR     {ssnr:.5f} ({recipe} recipe)"]
    print(console.to_json(result) if arguments.json else "\n".join(lines).format(**result))
    return Exit.OK


def _alike(*pictures: Pixels) -> list[Pixels]:
    """The pictures at the greater depth, in colour if one is, and with alpha only if one has transparency."""
    deep = any(picture.itemsize == 2 for picture in pictures)
    planes = [np.atleast_3d(p * np.uint16(257) if deep and p.itemsize == 1 else p) for p in pictures]
    peak = np.iinfo(planes[0].dtype).max
    colours = 3 if any(p.shape[2] > 2 for p in planes) else 1
    alpha = any(p.shape[2] % 2 == 0 and p[..., -1].min() < peak for p in planes)

    def convert(picture: Pixels) -> Pixels:
        height, width, channels = picture.shape
        if channels != colours + alpha:
            source, picture = picture, np.full((height, width, colours + alpha), peak, picture.dtype)
            picture[..., :colours] = source[..., : 3 if channels > 2 else 1]
            if alpha and channels % 2 == 0:
                picture[..., -1] = source[..., -1]
        return picture[..., 0] if picture.shape[2] == 1 else picture

    return [convert(picture) for picture in planes]


def _size(picture: Pixels) -> str:
    return f"{picture.shape[1]}x{picture.shape[0]}"
