"""Measures bkmref on your pictures, side by side with whichever peers are installed, as Markdown tables.

tables:
  speed       decoding and encoding on one core, beside JPEG, WebP and AVIF at equal PSNR
  size        size over JPEG's at equal PSNR and MS-SSIM, for every effort and the peers
  scale       two threads, crop, reduce, time per pixel up to 200 MP, and peak memory
  lossless    the lossless profile beside PNG, WebP, JPEG-LS, JPEG 2000 and JPEG XL
  clustering  k-means beside faiss, scikit-learn and R
  similarity  SSNR and search beside their peers
  interfaces  what Pillow, numcodecs and the command line add, on both backends
"""

from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path

import bkmref
from bkmref.arguments import Pixels, check_integer
from bkmref.cli import console, options
from bkmref.cli.console import Exit

EXAMPLES = """
bkmref bench a.png b.png
bkmref bench photos/ --only size --codecs bkm,bkm-9-psnr,webp
bkmref bench large.png --only scale
"""

TABLES = ("speed", "size", "scale", "lossless", "clustering", "similarity", "interfaces")
DEFAULT = ("speed", "size")  # these two need pictures that every peer can hold


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("pictures", metavar="PICTURE", nargs="+", help="pictures, or folders of them")
    parser.add_argument("--only", type=options.names, metavar="TABLE,...", help="(default: speed,size)")
    parser.add_argument(
        "--repeats", type=int, default=3, metavar="N", help="rounds of speed and scale (default: 3)"
    )
    options.add(parser, "--codecs", "--threads", "--max-pixels")


def run(arguments: Namespace) -> int:
    from bkmref import kernels
    from bkmref.study import codecs

    chosen = arguments.only or DEFAULT
    if unknown := [name for name in chosen if name not in TABLES]:
        raise console.UsageError(f"there is no table {unknown[0]}; choose from {', '.join(TABLES)}")
    repeats = check_integer("repeats", arguments.repeats, 1, 1000)
    if "size" in chosen:
        codecs.choose(arguments.codecs, ())  # a wrong name is refused before anything is timed
    originals, failed = _read(arguments)
    plain = []
    for path, pixels in originals.items() if set(chosen) & set(DEFAULT) else ():
        pixels, losses = codecs.comparable(pixels)
        plain.append(pixels)
        if losses:
            console.warn(f"{path}: {' and '.join(losses)}, for the peers' sake")
    settings = {"speed": [repeats], "size": [arguments.codecs, arguments.threads], "scale": [repeats]}
    print(f"bkmref {bkmref.__version__} on {kernels.variant()}, pictures: {len(originals)}\n")
    for name in chosen:
        pictures = plain if name in DEFAULT else list(originals.values())
        for table in import_module(f"bkmref.study.bench_{name}").tables(pictures, *settings.get(name, [])):
            print(table.markdown(), flush=True)
    return Exit.PARTIAL if failed else Exit.OK


def _read(arguments: Namespace) -> tuple[dict[Path, Pixels], bool]:
    """The pictures that can be read, and whether any could not."""
    from bkmref import images

    named = map(Path, arguments.pictures)
    paths = [path for name in named for path in (images.find(name) if name.is_dir() else [name])]
    pictures = {}
    for path in paths:
        try:
            pictures[path] = images.read(path, max_pixels=arguments.max_pixels).pixels
        except (bkmref.Error, OSError) as error:
            console.warn(console.about(path, error))
    if not pictures:
        raise bkmref.ArgumentError("there are no pictures to measure")
    return pictures, len(pictures) < len(set(paths))
