"""The command line. Each command is a module of this package, imported only when it is chosen.

A command's module has a docstring (its help), `EXAMPLES`, `configure(parser)`, and `run(arguments)`,
which returns an exit code.
"""

import argparse
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import bkmref
from bkmref.cli import console
from bkmref.cli.console import Exit, UsageError
from bkmref.errors import describe

COMMANDS = {
    "encode": "compress pictures to .bkm",
    "decode": "turn .bkm files into PNG, JPEG, TIFF, PNM and others",
    "info": "show what a .bkm file holds",
    "train": "learn a book of shapes from your own pictures",
    "compare": "measure how alike two pictures are: PSNR, MS-SSIM and SSNR",
    "index": "learn a folder's pictures, for search, cluster and classify",
    "search": "find the pictures that look most like one",
    "cluster": "sort pictures into groups of look-alikes",
    "classify": "give pictures the class of their nearest examples",
    "study": "find which codec wins on your pictures, with a report",
    "predict": "ask a study about a new picture, without encoding it",
    "bench": "measure speed and size beside JPEG, WebP, AVIF and others",
    "experiments": "rerun the SSNR paper's four experiments",
    "conformance": "check a decoder against the conformance suite",
}

EXAMPLES = """
bkmref encode photo.jpg
bkmref decode photo.bkm photo.png
bkmref encode photos/ --output-dir small/
bkmref encode --help
"""

EXIT_CODES = """
0    done
1    an input, a setting or an output could not be used
2    the command line is wrong
3    some files failed, and the rest were done
4    a file needs a newer bkmref
130  interrupted
"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, name: str, description: str | None, sections: dict[str, str]) -> None:
        epilog = "\n\n".join(
            f"{title}:\n  " + text.strip().replace("\n", "\n  ") for title, text in sections.items()
        )
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(name, None, description, epilog, formatter_class=formatter, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit code."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"PIL\.")  # about damaged tags, which do no harm
            code = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        _die_of(signal.SIGPIPE)
    except KeyboardInterrupt:
        console.warn("interrupted")
        _die_of(signal.SIGINT)
    except (bkmref.Error, OSError) as error:
        console.warn(describe(error))
        return console.exit_code(error)
    except MemoryError:
        console.warn("out of memory")
        return Exit.FAILED


def _run(argv: list[str]) -> int:
    if argv and argv[0] in COMMANDS:
        command = import_module(f"{__name__}.{argv[0]}")
        parser = _Parser(f"bkmref {argv[0]}", command.__doc__, {"examples": command.EXAMPLES})
        command.configure(parser)
        return command.run(parser.parse_intermixed_args(argv[1:]))
    commands = "\n".join(f"{name:<13}{summary}" for name, summary in COMMANDS.items())
    sections = {"commands": commands, "examples": EXAMPLES, "exit codes": EXIT_CODES}
    parser = _Parser("bkmref", bkmref.__doc__, sections)
    parser.usage = "bkmref COMMAND ..."
    parser.add_argument("--version", action="store_true", help="show the version and the backend in use")
    if not parser.parse_known_args(argv[:1])[0].version:
        parser.error(f"choose a command from {', '.join(COMMANDS)}")
    from bkmref import kernels

    instruction_set = "" if kernels.backend() == "python" else f", instruction set {kernels.variant()}"
    print(f"bkmref {bkmref.__version__} (backend {kernels.backend()}{instruction_set})")
    return Exit.OK


def _die_of(number: signal.Signals) -> NoReturn:
    """Ends as the signal would have: a shell then stops its loop, and busy threads are not waited for."""
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process ignores its own signals
