"""Runs the `sh` and `python` examples of each page, in order, in a new folder of generated pictures.

A block is left out if the line before it is `<!-- not run -->`. A page's Python blocks share their names.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from files import environment
from support import picture

from bkmref import images

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
EXTRAS = ("zarr", "numcodecs", "distributed")


@pytest.fixture
def pictures(folder):
    pytest.importorskip("PIL")
    images.write("photo.png", picture(96, 128))
    images.write("scan.png", picture(96, 128, 1, np.uint16))
    os.mkdir("photos")
    for seed in range(6):
        images.write(f"photos/{seed}.{('png', 'jpg')[seed % 2]}", picture(64, 64, seed=seed))


def run_shell(code):
    assert not re.search(r"\b(pip|pytest|git)\b", code), f"mark this block <!-- not run -->:\n{code}"
    program = (
        f'python() {{ {shlex.quote(sys.executable)} "$@"; }}\nbkmref() {{ python -m bkmref "$@"; }}\n{code}'
    )
    command = ["bash", "-e", "-o", "pipefail", "-c", program]
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment()
    )
    assert result.returncode == 0, code + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, pictures):
    names = {}
    for not_run, language, code in BLOCK.findall(page.read_text()):
        if not_run:
            continue
        if language in ("sh", "bash"):
            if re.search(r"bkmref (study|predict|bench)", code):
                pytest.importorskip("xgboost")  # the extra `study`, which brings SciPy too
            run_shell(code)
        elif language == "python":
            for extra in set(EXTRAS) & set(re.findall(r"\w+", code)):
                pytest.importorskip(extra)
            exec(compile(code, page.name, "exec"), names)
