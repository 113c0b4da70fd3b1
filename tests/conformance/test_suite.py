"""The committed suite: it is current, complete, and passed by both backends."""

import json
import re
from pathlib import Path

import pytest

import bkmref
from bkmref import kernels
from bkmref.conformance import decoders, manifest
from bkmref.conformance.verdicts import check
from conformance import fuzz
from conformance.generate import encoder, suite
from conformance.generate.cases import sealed

SUITE = manifest.load(suite.FOLDER)
SPEC = suite.FOLDER.parent / "spec"


def test_the_suite_is_current_and_small():
    made, committed = suite.build(), suite.committed()
    stale = sorted(path for path in made.keys() | committed.keys() if made.get(path) != committed.get(path))
    assert not stale, "run: python -m conformance.generate"
    assert sum(map(len, made.values())) < 4_500_000


def test_every_normative_clause_has_a_file():
    text = "\n".join(path.read_text() for path in SPEC.glob("*.md"))
    informative = re.findall(r"^#+ (\d+(?:\.\d+)*)\.? .*\(informative\)", text, re.MULTILINE)
    clauses = re.findall(r"^#+ (\d+(?:\.\d+)+) ", text, re.MULTILINE)
    normative = {each for each in clauses if not any(f"{each}.".startswith(f"{i}.") for i in informative)}
    listed = json.loads((suite.FOLDER / manifest.NAME).read_bytes())
    assert {clause for item in listed["files"] + listed["vectors"] for clause in item["clauses"]} == normative


def test_every_variant_passes(variant):
    results = (check(SUITE, entry, decoders.library) for entry in SUITE.entries)
    assert [(result.entry.path, result.detail) for result in results if result.failed] == []


def test_every_variant_makes_the_encoders_vectors(variant):
    files, cases = encoder.vectors(suite.FOLDER)
    made = files | {case.path: case.data for case in cases}
    assert [path for path, data in made.items() if data != (suite.FOLDER / path).read_bytes()] == []


def test_a_refused_file_has_a_right_checksum_unless_that_is_its_fault():
    files = {entry.path: SUITE.read(entry.path, entry.sha256) for entry in SUITE.entries}
    unsealed = {Path(path).stem for path, data in files.items() if data != sealed(data[:-4])}
    assert unsealed == {"checksum-wrong", "checksum-cut", "end-missing", "end-followed", "empty"}


@pytest.mark.parametrize(
    "name",
    ["layered/hidden-rgb-alpha-8", "classic/cm-one-row", "classic/lzma-one-row", "lossless/linear-quiet"],
)
def test_every_truncation_and_every_flipped_bit_is_refused(variant, name):
    data = (suite.FOLDER / f"valid/{name}.bkm").read_bytes()
    number = int.from_bytes(data)
    assert bkmref.decode(data).size
    for size in range(len(data)):
        with pytest.raises(bkmref.TruncatedFileError):
            bkmref.decode(data[:size])
    for bit in range(8 * len(data)):
        with pytest.raises(bkmref.Error):
            bkmref.decode((number ^ 1 << bit).to_bytes(len(data)))


@pytest.mark.parametrize("profile", ["layered", "classic", "lossless"])
def test_a_few_rounds_of_fuzzing(profile, tmp_path):
    tally = fuzz.fuzz(profile, 0, 5, float("inf"), tmp_path / "latest.bkm")
    assert tally["legal"] == 10 and tally["refused"] and tally["damaged but decoded"]
    assert not list(tmp_path.iterdir())


def test_the_fuzzer_notices_a_kernel_that_differs_and_keeps_the_case(tmp_path, monkeypatch):
    if not kernels.instruction_sets():
        pytest.skip("needs the C module")
    monkeypatch.setattr("bkmref.kernels.reference.layered.contexts.MAX_ACTIVITY", 1)
    with pytest.raises(fuzz.DisagreementError):
        fuzz.fuzz("layered", 0, 5, float("inf"), tmp_path / "latest.bkm")
    assert bkmref.info((tmp_path / "latest.bkm").read_bytes()).profile == "layered"
