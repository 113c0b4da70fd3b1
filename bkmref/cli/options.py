"""Options that several commands share, and `-` as the name of a pipe."""

import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bkmref import output
from bkmref.cli.console import UsageError, about
from bkmref.errors import Error

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from bkmref.images import Picture

PIPE = "-"


def names(text: str) -> list[str]:
    """The type of an option that takes a list, with commas between."""
    return [name.strip() for name in text.split(",") if name.strip()]


_SHARED: dict[str, dict[str, Any]] = {
    "--threads": {"type": int, "metavar": "N", "help": "cores to use (default: all)"},
    "--scheduler": {"metavar": "ADDRESS", "help": "run on the Dask cluster at this address"},
    "--force": {"action": "store_true", "help": "replace an output that exists"},
    "--json": {"action": "store_true", "help": "print the results as JSON"},
    "--csv": {"action": "store_true", "help": "print the results as CSV"},
    "--quiet": {"action": "store_true", "help": "print no summary and no progress bar"},
    "--frame": {"type": int, "metavar": "N", "help": "the frame or page to take, counted from 0"},
    "--codecs": {
        "type": names,
        "metavar": "NAME,...",
        "help": "bkm, bkm-EFFORT-TUNE, classic, classic-cm, jpeg2000, webp, avif, avif-psnr or jpegxl",
    },
    "--max-pixels": {
        "type": int,
        "default": 2**28,
        "metavar": "N",
        "help": "refuse a larger picture (default: 2^28)",
    },
}
_SHORT = {"--force": ["-f"], "--threads": ["-j"]}


def add(parser: ArgumentParser, *names: str) -> None:
    """Adds shared options by name: `add(parser, "--threads", "--json")`."""
    for name in names:
        parser.add_argument(*_SHORT.get(name, []), name, **_SHARED[name])


@contextmanager
def executor(arguments: Namespace) -> "Iterator[Executor | None]":
    """The executor that --scheduler names, or None for this machine's cores."""
    if not arguments.scheduler:
        yield None
        return
    import logging

    from bkmref.batch import dask_executor

    warnings.filterwarnings("ignore", "Sending large graph")  # which is a picture
    logging.disable(logging.ERROR)  # Dask logs a traceback for what we report in one line
    try:
        with dask_executor(arguments.scheduler) as cluster:
            yield cluster
    finally:
        logging.disable(logging.NOTSET)


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Puts a file's name in front of any error about it."""
    try:
        yield
    except Error as error:
        raise type(error)(about(name, error)) from None


def read_input(name: str) -> bytes:
    if name != PIPE:
        return Path(name).read_bytes()
    if sys.stdin.isatty():
        raise UsageError("- reads from a pipe, but standard input is a terminal")
    return sys.stdin.buffer.read()


def read_picture(name: str, arguments: Namespace) -> "Picture":
    """Reads a file or a pipe, under --frame and --max-pixels if the command has them."""
    from bkmref import images

    settings = {key: getattr(arguments, key) for key in ("frame", "max_pixels") if key in arguments}
    with naming(name):
        return images.read(read_input(name), **settings)


def check_output(name: str, inputs: Iterable[output.AnyPath], force: bool) -> None:
    """Call this before the work starts, and `write_output` after it."""
    if name != PIPE:
        output.check_output(name, inputs, force=force)
    elif sys.stdout.isatty():
        raise UsageError("standard output is a terminal; name an output file, or redirect it")


def write_output(name: str, data: bytes) -> None:
    if name != PIPE:
        output.write_file(name, data)
    else:
        with open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
            pipe.write(data)
