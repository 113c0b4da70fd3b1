"""The decoders under test: another program, or this one. Each takes a file's bytes and gives an `Outcome`."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import bkmref
from bkmref.arguments import Pixels
from bkmref.container import MAX_PIXELS
from bkmref.errors import ArgumentError, describe
from bkmref.images import pnm

MAX_OUTPUT = 2**26  # bytes. No picture of the suite has half as many
MAX_MESSAGES = 2**16  # bytes that are searched, at the end of a decoder's messages
# What runtimes print for an uncaught error. Several then exit with 1, as a refusal does.
CRASH_REPORT = re.compile(
    r"^Traceback \(most recent call last\)"  # Python
    r"|^Node\.js v\d|^\s+at .+:\d+(:\d+)?\)?$"  # JavaScript and Java
    r"|^error: Uncaught|^Exception in thread |^Unhandled [Ee]xception"  # Deno, Java, .NET and Dart
    r"|^\s+from .+:\d+:in |^[Ss]tack ?trace(back)?:"  # Ruby, Lua and Julia
    r"|panicked at |^panic: "  # Rust and Go
    r"|(ERROR|WARNING): \w+Sanitizer|: runtime error: ",
    re.MULTILINE,
)


class End(Enum):
    DECODED = auto()
    REFUSED = auto()
    UNSUPPORTED = auto()
    CRASHED = auto()
    TIMED_OUT = auto()


EXIT_CODES = {0: End.DECODED, 1: End.REFUSED, 4: End.UNSUPPORTED}


@dataclass(frozen=True)
class Outcome:
    end: End
    message: str = ""
    pixels: Pixels | None = None  # None also if the decoder claims success, but its output cannot be read


Decoder = Callable[[bytes], Outcome]


def library(data: bytes) -> Outcome:
    """bkmref itself, with the backend in use."""
    try:
        return Outcome(End.DECODED, pixels=bkmref.decode(data))
    except bkmref.UnsupportedError as error:
        return Outcome(End.UNSUPPORTED, str(error))
    except bkmref.Error as error:
        return Outcome(End.REFUSED, str(error))
    except Exception as error:
        return Outcome(End.CRASHED, f"{type(error).__name__}: {describe(error)}")


class Program:
    """A command with {input} and {output}. It is split into words as a shell would, but no shell runs it."""

    def __init__(self, command: str, timeout: float) -> None:
        try:
            self._words = shlex.split(command)
        except ValueError as error:
            raise ArgumentError(f"the decoder's command cannot be split into words: {error}") from None
        for name in "{input}", "{output}":
            if not any(name in word for word in self._words[1:]):
                raise ArgumentError(f"the decoder's command needs {name} among its arguments")
        if not shutil.which(self._words[0]):
            raise ArgumentError(f"the decoder {self._words[0]} is not found, or cannot be run")
        self._timeout = timeout
        self._running: set[int] = set()

    def __enter__(self) -> "Program":
        return self

    def __exit__(self, *_: object) -> None:
        """Each decoder has a process group of its own, which Ctrl-C does not reach."""
        for group in list(self._running):
            self._end_group(group)

    def __call__(self, data: bytes) -> Outcome:
        """The decoder gets a copy, whose name tells it nothing."""
        with tempfile.TemporaryDirectory(prefix="bkmref-") as folder:
            paths = {"{input}": Path(folder, "input.bkm"), "{output}": Path(folder, "output.pam")}
            paths["{input}"].write_bytes(data)
            words = [re.sub("{input}|{output}", lambda name: str(paths[name[0]]), w) for w in self._words]
            code, messages = self._run(words)
            last_line = messages.strip().rpartition("\n")[2]
            if code is None:
                return Outcome(End.TIMED_OUT, f"stopped after {self._timeout:g} s")
            if code < 0:
                return Outcome(End.CRASHED, f"signal {-code} ({signal.strsignal(-code)})")
            if code not in EXIT_CODES:
                return Outcome(End.CRASHED, f"exit code {code}: {last_line}".removesuffix(": "))
            if CRASH_REPORT.search(messages):
                cause = re.findall(r"^.*(?:Error|error|Exception|ERROR|panic).*", messages, re.MULTILINE)
                return Outcome(
                    End.CRASHED, f"exit code {code} after a crash report: {(cause or [last_line])[-1]}"
                )
            return Outcome(EXIT_CODES[code], last_line) if code else _read_output(paths["{output}"])

    def _run(self, words: list[str]) -> tuple[int | None, str]:
        """The exit code, or None after a timeout, and the end of what was printed."""
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0
            )
            self._running.add(process.pid)
            try:
                code = process.wait(self._timeout)
            except subprocess.TimeoutExpired:
                code = None
            except KeyboardInterrupt:
                self.__exit__()  # or other threads would wait for their decoders
                raise
            finally:
                self._end_group(process.pid)
                process.wait()
            log.seek(max(log.seek(0, os.SEEK_END) - MAX_MESSAGES, 0))
            return code, log.read(MAX_MESSAGES).decode(errors="replace")

    def _end_group(self, group: int) -> None:
        self._running.discard(group)
        with suppress(
            ProcessLookupError, PermissionError
        ):  # macOS gives the second for a group that has ended
            os.killpg(group, signal.SIGKILL)


def _read_output(path: Path) -> Outcome:
    if not path.is_file():
        return Outcome(End.DECODED, "exit code 0, but no output file")
    if path.stat().st_size > MAX_OUTPUT:
        return Outcome(End.DECODED, f"the output has {path.stat().st_size} bytes")
    if not re.match(rb"P[567]\s", data := path.read_bytes()):
        return Outcome(End.DECODED, "the output is not a PAM or binary PNM file")
    try:
        return Outcome(End.DECODED, pixels=pnm.read(data, None, MAX_PIXELS))
    except bkmref.Error as error:
        return Outcome(End.DECODED, f"the output cannot be read: {error}")
