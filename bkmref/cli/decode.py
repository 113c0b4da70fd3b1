"""Turns .bkm files into pictures, in the format that the output's extension names."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path

from bkmref.cli import conversion
from bkmref.cli.console import UsageError

EXAMPLES = """
bkmref decode photo.bkm                        writes photo.png
bkmref decode photo.bkm photo.jpg
bkmref decode photo.bkm thumbnail.png --reduce 8
bkmref decode photo.bkm corner.png --crop 0,0,640,480
bkmref decode small/ --output-dir pictures/ --format tiff
bkmref decode photo.bkm - --format ppm | display
"""


def configure(parser: ArgumentParser) -> None:
    conversion.configure(parser)
    add = parser.add_argument_group("the picture").add_argument
    add(
        "--format",
        metavar="EXT",
        help="png, jpg, tiff, webp, avif, bmp, gif, tga, pam, pnm, ppm or pgm (default: OUT's, or else png)",
    )
    add(
        "--crop",
        type=_box,
        metavar="L,T,R,B",
        help="only these pixels, from left and top to before right and bottom",
    )
    add("--reduce", type=int, default=1, metavar="N", help="divide both sides by N, a power of two")
    add("--depth", type=int, choices=(8,), help="scale 16-bit samples to 8 bits")


def run(arguments: Namespace) -> int:
    from bkmref.images import formats

    conversion.settle_paths(arguments)
    suffix = Path(arguments.output or "").suffix.lower()
    extension = formats.extension(arguments.format or suffix or "png")
    chosen = formats.FORMATS[extension].name
    if suffix == ".bkm" or (suffix[1:] in formats.FORMATS and formats.FORMATS[suffix[1:]].name != chosen):
        raise UsageError(f"the output {arguments.output} is not named like {chosen}; several inputs need -d")
    settings = {name: getattr(arguments, name) for name in ("crop", "reduce", "depth", "max_pixels")}
    if arguments.output_dir:
        from bkmref.bulk import decode_files

        return conversion.convert_many(arguments, partial(decode_files, format=extension, **settings))
    from bkmref.convert import decode_file

    function = partial(decode_file, format=extension, **settings)
    summary = "{width}x{height}, {depth} bits, {size:,} bytes".format_map
    return conversion.convert_one(arguments, function, f".{extension}", summary)


def _box(text: str) -> tuple[int, ...]:
    edges = text.split(",")
    if len(edges) != 4 or not all(edge.strip().isdecimal() for edge in edges):
        raise ArgumentTypeError(f"{text!r} is not LEFT,TOP,RIGHT,BOTTOM")
    return tuple(map(int, edges))
