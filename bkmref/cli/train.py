"""Learns a book of shapes and frequencies from pictures, for `encode --book`.

A file carries the book that it was encoded with, so one pays only on large pictures of an unusual kind.
The same pictures and options give the same book on any machine. The defaults take some minutes.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import bkmref
from bkmref.cli import console, options
from bkmref.cli.console import Exit

if TYPE_CHECKING:
    from bkmref.arguments import Pixels

EXAMPLES = """
bkmref train scans/ scans.bkb
bkmref encode scan.png --book scans.bkb
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="pictures like those that you will encode")
    parser.add_argument("book", metavar="BOOK", nargs="?", default="book.bkb", help="(default: book.bkb)")
    parser.add_argument("-o", "--output", metavar="BOOK", help="the same as BOOK")
    parser.add_argument("--shapes", type=int, metavar="N", help="64 to 2048 (default: 512)")
    parser.add_argument("--rounds", type=int, metavar="N", help="of k-means (default: 90)")
    options.add(parser, "--threads", "--force", "--quiet", "--max-pixels")


def run(arguments: Namespace) -> int:
    from bkmref import images

    output, paths, failed = arguments.output or arguments.book, images.find(Path(arguments.folder)), []
    options.check_output(output, paths, arguments.force)

    def pictures() -> "Iterator[Pixels]":
        for path in paths:
            try:
                yield images.read(path, max_pixels=arguments.max_pixels).pixels
            except (bkmref.Error, OSError) as error:
                console.warn(console.about(path, error))
                failed.append(path)

    settings = {key: value for key in ("shapes", "rounds") if (value := getattr(arguments, key)) is not None}
    with console.progress_bar("training", quiet=arguments.quiet) as progress:
        book = bkmref.train(pictures(), threads=arguments.threads, progress=progress, **settings)
    options.write_output(output, book)
    if not arguments.quiet:
        console.say(f"{output}: {len(book):,} bytes, from {len(paths) - len(failed)} pictures")
    return Exit.PARTIAL if failed else Exit.OK
