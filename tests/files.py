"""Small files in other formats, and ways to run the command line, for the tests."""

import io
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import bkmref
from bkmref import cli, images
from bkmref.images import gamma

COMMAND = [sys.executable, "-m", "bkmref"]
P3 = (31_270, 32_900, 68_000, 32_000, 26_500, 69_000, 15_000, 6_000)


class Run(NamedTuple):
    code: int
    out: str
    err: str


def run(*arguments):
    """Runs a command in this process."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        code = cli.main([str(argument) for argument in arguments])
    return Run(code, out.getvalue(), err.getvalue())


def succeed(*arguments):
    result = run(*arguments)
    assert result.code == 0, result.err
    return result


def fail(*arguments, code=1):
    """The one line that a command prints when it fails."""
    result = run(*arguments)
    assert (result.code, result.out, result.err.count("\n")) == (code, "", 1), result
    return result.err


def environment():
    """For a process that must import this checkout, wherever it starts."""
    return os.environ | {"PYTHONPATH": str(Path(bkmref.__file__).parents[1])}


def run_process(*arguments, **settings):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, env=environment(), **settings
    )


def saved(image, format="PNG", **settings):
    """The file that Pillow makes of an image or an array."""
    if isinstance(image, np.ndarray):
        image = pytest.importorskip("PIL.Image").fromarray(image)
    file = io.BytesIO()
    image.save(file, format, **settings)
    return file.getvalue()


def opened(data):
    return pytest.importorskip("PIL.Image").open(io.BytesIO(data))


def write_pnm(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(images.to_bytes(pixels, "pam"))


def icc_profile(grey=False):
    """A wide-gamut or a grey profile. The new name keeps PNG from storing it as gAMA and cHRM."""
    return gamma.to_profile(55_556, P3, grey).replace(b"PNG gAMA", b"Our own ")


def phone_exif(orientation=1):
    exif = pytest.importorskip("PIL.Image").Exif()
    exif.update({0x0112: orientation, 0x010F: "Maker", 0x8825: {1: "N", 2: (51.0, 28.0, 40.0)}})
    return exif.tobytes()


def lying(pixels, orientation):
    """How a camera held that way would store upright pixels, by the table in the Exif standard."""
    across = pixels.swapaxes(0, 1)
    stored = [pixels, pixels[:, ::-1], np.rot90(pixels, 2), pixels[::-1]]
    stored += [across, np.rot90(pixels), np.rot90(across, 2), np.rot90(pixels, -1)]
    return np.ascontiguousarray(stored[orientation - 1])
