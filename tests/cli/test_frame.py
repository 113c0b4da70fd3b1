import csv
import io
import json
import math
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from files import COMMAND, environment, fail, run_process, succeed, write_pnm
from support import picture

import bkmref
from bkmref import cli
from bkmref.cli import console


def test_version_names_the_backend_and_instruction_set(variant):
    expected = "backend python" if variant == "python" else f"backend c, instruction set {variant}"
    assert succeed("--version").out == f"bkmref {bkmref.__version__} ({expected})\n"


def test_a_wrong_backend_is_one_line(monkeypatch):
    monkeypatch.setenv("BKM_BACKEND", "rust")
    assert "BKM_BACKEND" in fail("--version")


@pytest.mark.parametrize("command", ["", *cli.COMMANDS])
def test_help_has_examples(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main([*command.split(), "--help"])
    assert re.search(rf"examples:\n.*bkmref {command}", capsys.readouterr().out)


@pytest.mark.parametrize(
    "line", ["", "shrink a.png", "--fast", "encode", "encode a.png -q high", "info a --what"]
)
def test_a_wrong_command_line_is_one_line_and_code_2(line):
    assert "--help" in fail(*line.split(), code=2)


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", "numpy|cffi|PIL"),
        ("encode --help", "numpy|cffi|PIL"),
        (
            "encode a.ppm b.bkm --lossless",
            r"PIL|distributed|sqlite3|json|bkmref\.(similarity|classic|layered)",
        ),
        (
            "decode a.bkm b.ppm",
            r"PIL|distributed|sqlite3|json|bkmref\.(bulk|similarity|classic|\w+\.encoder)",
        ),
    ],
)
def test_a_command_imports_only_what_it_needs(folder, line, unwanted):
    write_pnm("a.ppm", picture(8, 8))
    Path("a.bkm").write_bytes(bkmref.encode(picture(8, 8), lossless=True))
    program = "import atexit, sys, bkmref.cli; "
    program += "atexit.register(lambda: print(*sys.modules)); sys.exit(bkmref.cli.main())"
    printed = subprocess.check_output(
        [sys.executable, "-c", program, *line.split()], env=environment(), text=True
    )
    assert not [name for name in printed.splitlines()[-1].split() if re.match(unwanted, name)]


def test_the_progress_bar_is_drawn_on_a_terminal_only(folder):
    write_pnm("in/a.ppm", picture(8, 8))
    command = ["encode", "in", "--lossless", "--force", "-d", "out"]
    assert run_process(*command).stderr.count(b"\r") == 0
    screen, terminal = pty.openpty()
    subprocess.run([*COMMAND, *command], stderr=terminal, env=environment(), check=True)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert re.search(rb"\[#+\] 1/1", shown.read(4096))


def test_a_closed_pipe_ends_the_command_without_a_word(folder):
    Path("a.bkm").write_bytes(bkmref.encode(picture(8, 8), lossless=True))
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "decode", "a.bkm", "-", "--format", "ppm"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=environment())
    os.close(writer)
    assert result.returncode != 0 and result.stderr == b""


def test_json_is_valid_whatever_the_numbers():
    text = console.to_json({"a": [math.inf, math.nan, np.float32(0.5)], "b": np.arange(2), "c": Path("x")})
    assert json.loads(text, parse_constant=pytest.fail) == {"a": ["inf", None, 0.5], "b": [0, 1], "c": "x"}


def test_names_stay_text_in_csv(capsys):
    console.print_csv(["name"], [["=1+1.png", Path("@a"), " -2", 'a,"b"\n', os.fsdecode(b"\xff"), -1.5]])
    rows = list(csv.reader(io.StringIO(capsys.readouterr().out)))
    assert rows[1] == ["'=1+1.png", "'@a", "' -2", 'a,"b"\\n', "\\udcff", "-1.5"]


def test_a_name_cannot_break_the_line_or_steer_the_terminal(folder):
    assert fail("info", "a\n\x1b[2Jé.bkm") == "bkmref: a\\n\\x1b[2Jé.bkm: No such file or directory\n"
