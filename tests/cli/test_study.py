import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from files import fail, run, succeed, write_pnm
from support import picture

import bkmref
from bkmref.layered import settings
from bkmref.study import curves

for module in ("PIL", "scipy", "xgboost"):
    pytest.importorskip(module)

pytestmark = pytest.mark.usefixtures("folder")
STUDY = ("study", "pictures", "--output", "out", "--codecs", "bkm-1-psnr,webp")


@pytest.fixture
def swept(monkeypatch):
    """The codec of each sweep that was run."""
    names, sweep = [], curves.sweep
    monkeypatch.setattr(curves, "sweep", lambda codec, *rest: names.append(codec.name) or sweep(codec, *rest))
    return names


def results():
    with open("out/results.csv", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_study_measures_reports_and_predicts(monkeypatch):
    for seed in range(3):
        write_pnm(f"pictures/{seed}.pam", picture(48, 64, seed=seed))
    out = succeed("study", "pictures", "-o", "out", "--codecs", "classic,bkm").out
    assert "BKM classic" in out and "From rate and codec alone" in out
    row = next(
        row for row in results() if (row["codec"], row["level"], row["block"]) == ("classic", "32", "3")
    )
    data = bkmref.encode_classic(original := picture(48, 64), block=3, clusters=32)
    assert (row["picture"], int(row["bytes"])) == ("0.pam", len(data))
    assert float(row["psnr"]) == pytest.approx(bkmref.psnr(original, bkmref.decode(data)), abs=1e-4)
    crops = re.findall(r'<img src="([^"]+)"', Path("out/index.html").read_text())
    assert len(crops) == 3 * 4 and all(Path("out", crop).is_file() for crop in crops)

    write_pnm("new.pam", picture(48, 64, seed=9))
    monkeypatch.setattr(bkmref, "encode", None)
    answer = json.loads(succeed("predict", "out", "new.pam", "--rate", 1, "--rate", 60, "--json").out)
    assert 0.8 < answer["ms_ssim"]["bkm"][0] < 1 and answer["ms_ssim"]["bkm"][1] is None
    Path("out/predictor.json").write_text("{}")
    assert "damaged" in fail("predict", "out", "new.pam")
    assert "no pictures/predictor.json" in fail("predict", "pictures", "new.pam")


def test_resuming_repeats_only_what_changed(swept, monkeypatch):
    def again():
        swept.clear()
        succeed(*STUDY)
        return sorted(swept)

    write_pnm("pictures/a.pam", picture(32, 32))
    write_pnm("pictures/b.pam", picture(32, 32, seed=1))
    assert len(again()) == 6
    first = results()
    assert again() == [] and results() == first
    write_pnm("pictures/b.pam", picture(32, 32, seed=2))
    assert again() == ["bkm-1-psnr", "jpeg", "webp"] and results() != first
    monkeypatch.setitem(settings.EFFORTS, 1, settings.EFFORTS[4])
    assert again() == ["bkm-1-psnr"] * 2
    for path in Path("out/sweeps").glob("*.json"):
        path.write_bytes(path.read_bytes()[:20])
    assert len(again()) == 6


def test_a_changed_book_is_noticed(swept, monkeypatch):
    write_pnm("pictures/a.pam", picture(32, 32))
    shutil.copytree(Path(bkmref.layered.__file__).parent, "layered")
    monkeypatch.setattr(bkmref.layered, "__file__", "layered/__init__.py")
    succeed(*STUDY)
    with open("layered/book-1.bkb", "ab") as book:
        book.write(b"\0")
    succeed(*STUDY)
    assert swept[3:] == ["bkm-1-psnr"]


def test_awkward_pictures_and_names():
    write_pnm("pictures/=<b>&.pam", picture(20, 20, 1))
    write_pnm("pictures/flat.pam", np.full((20, 20), 128, np.uint8))
    write_pnm("pictures/dot.pam", picture(1, 1))
    write_pnm("pictures/deep/wide.pam", picture(1, 16400, 1, np.uint16))
    Path("pictures/broken.png").write_bytes(b"\x89PNG")
    result = run(*STUDY)
    assert result.code == 3
    assert "broken.png" in result.err and "deep/wide.pam: WebP cannot hold it" in result.err
    page = Path("out/index.html").read_text()
    assert "=&lt;b&gt;&amp;.pam" in page and "=<b>" not in page and "broken.png" in page
    assert not re.search(r"\bnan\b", page)
    assert {row["picture"] for row in results()} == {"'=<b>&.pam", "flat.pam", "dot.pam", "deep/wide.pam"}


def test_an_output_among_the_pictures_is_not_studied():
    write_pnm("a.pam", picture(20, 20))
    for _ in range(2):
        succeed("study", ".", "-o", "out", "--codecs", "webp")
    assert {row["picture"] for row in results()} == {"a.pam"}


def test_a_folder_of_other_files_is_left_alone():
    Path("pictures").mkdir()
    assert "no pictures" in fail(*STUDY)
    write_pnm("pictures/a.pam", picture(20, 20))
    Path("out").mkdir()
    Path("out/index.html").write_text("my site")
    assert "--force" in fail(*STUDY)
    assert Path("out/index.html").read_text() == "my site"
    succeed(*STUDY, "--force")
