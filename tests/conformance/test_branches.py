"""The suite reaches every line and branch of every function that the reference decoder enters."""

import json
from pathlib import Path

import pytest
from reimport import ROOT, fresh_decoder

from bkmref.conformance import manifest

coverage = pytest.importorskip("coverage", minversion="7.10")

PLUMBING = ["*/arguments.py", "*/parallel.py", "*/__init__.py"]
# What no file can reach when all of it is decoded at full size. Each pattern leaves out the block it starts.
OUT_OF_REACH = [
    # The caller's arguments and the machine
    r"raise ArgumentError|except TypeError|except MemoryError",
    # Crops and reductions, which are informative
    r"def (_check_crop|average)\(|if reduce > 1|if left >= right",
    # The encoder's share of code that serves both
    r"if max\(width, height\) > MAX_SIDE|self\._digits\.append|self\.code & 0xFFFFFF",
    # Faults in a book's own file, which only the encoder takes from a user
    r"def read_book\(",
]
ONE_WAY = [r"if self\._stream:"]  # the mixer is decoding


def test_the_suite_reaches_every_branch(tmp_path):
    suite = manifest.load(ROOT / "conformance")
    files = [suite.read(entry.path, entry.sha256) for entry in suite.entries]
    measure = coverage.Coverage(
        None, branch=True, config_file=False, include=f"{ROOT}/bkmref/*", omit=PLUMBING
    )
    measure.set_option("report:exclude_lines", OUT_OF_REACH)
    measure.set_option("report:partial_branches", ONE_WAY)
    with fresh_decoder() as decode, measure.collect():
        for data in files:
            decode(data)
    measure.json_report(outfile=str(tmp_path / "report.json"))
    entered, missed = set(), []
    for path, report in json.loads((tmp_path / "report.json").read_text())["files"].items():
        lines = Path(path).read_text().splitlines()
        for name, function in report["functions"].items():
            if name and function["executed_lines"]:
                entered.add(name)
                numbers = {*function["missing_lines"], *(line for line, _ in function["missing_branches"])}
                missed += [f"{path}:{number}: {lines[number - 1].strip()}" for number in sorted(numbers)]
    assert entered >= {"parse_tiles", "render", "decode_linear", "decode_drawn", "read_lzma", "Mixer._decide"}
    assert not missed, "\n".join(["add a file that reaches:", *missed])
