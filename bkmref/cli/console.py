"""What commands print: messages, a progress bar, JSON, CSV, and their exit codes."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

from bkmref.errors import Error, UnsupportedError, describe

CLEAR_LINE = "\r\x1b[K"


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    PARTIAL = 3  # some files of several failed
    UNSUPPORTED = 4


class UsageError(Error):
    """The command line is wrong."""


def exit_code(error: Exception) -> Exit:
    if isinstance(error, UsageError):
        return Exit.USAGE
    return Exit.UNSUPPORTED if isinstance(error, UnsupportedError) else Exit.FAILED


def printable(text: object) -> str:
    """Escapes what would break a line or steer a terminal, and bytes of a name that are not text."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def say(line: str) -> None:
    """One line on standard error, over the progress bar if there is one."""
    print(CLEAR_LINE * sys.stderr.isatty() + printable(line), file=sys.stderr, flush=True)


def warn(line: str) -> None:
    say(f"bkmref: {line}")


def about(name: object, error: BaseException) -> str:
    """An error about one file, which is named once."""
    return f"{name}: {describe(error).removeprefix(f'{name}: ')}"


@contextmanager
def progress_bar(label: str, *, quiet: bool = False) -> Iterator[Callable[[int, int], None]]:
    """Gives a `progress(done, total)` function, which draws only on a terminal."""
    visible = sys.stderr.isatty() and not quiet
    start, drawn = time.monotonic(), -math.inf

    def draw(done: int, total: int) -> None:
        nonlocal drawn
        now = time.monotonic()
        if visible and total and (now - drawn > 0.1 or done == total):
            drawn = now
            left = f", {(now - start) * (total - done) / done:.0f} s left" if done else ""
            bar = "#" * (24 * done // total)
            print(
                f"{CLEAR_LINE}{label} [{bar:<24}] {done}/{total}{left}", end="", file=sys.stderr, flush=True
            )

    try:
        yield draw
    finally:
        print(CLEAR_LINE * visible, end="", file=sys.stderr, flush=True)


def to_json(value: Any) -> str:
    """One line of JSON, which has no infinity: that becomes the string "inf", and NaN becomes null."""
    import json

    return json.dumps(_plain(value), allow_nan=False)


def print_json(value: Any) -> None:
    print(to_json(value), flush=True)


def print_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    import csv

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(csv_cell, header))
    writer.writerows(map(csv_cell, row) for row in rows)


def csv_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if not isinstance(value, str | os.PathLike):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value
