import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from files import environment, fail, run, succeed, write_pnm
from support import picture

import bkmref
from bkmref import images


@pytest.fixture
def scenes(folder):
    """Three overlapping views of each of three scenes, and a fourth to ask about."""
    for seed, name in enumerate(["=1+1", "<b>", "plain"]):
        scene = picture(56, 56, seed=seed)
        for shift in range(3):
            write_pnm(f"scenes/{name}/{shift}.pam", scene[2 * shift :][:48, 2 * shift :][:, :48])
        write_pnm(f"asked/{name}/3.pam", scene[6:, 6:])


def test_index_then_search(scenes):
    Path("scenes/packed.bkm").write_bytes(bkmref.encode(picture(50, 50, seed=9), lossless=True))
    assert "10 pictures; 10 learnt" in succeed("index", "scenes", "s.db").err
    assert json.loads(succeed("index", "scenes", "s.db", "--json").out)["unchanged"] == 10
    text = succeed("search", "scenes/packed.bkm", "s.db", "-n", 2, "--sheet", "sheet.ppm")
    assert text.out.startswith("1\t1.0000\tscenes/packed.bkm\n2\t0.")
    assert "SSNR fast" in text.err
    sheet = images.read("sheet.ppm").pixels
    assert sheet.shape == (214, 3 * 214, 3)
    assert (sheet[79:129, 296:346] == picture(50, 50, seed=9)).all()
    found = json.loads(succeed("search", "asked/plain/3.pam", "s.db", "-n", 3, "--json").out)
    assert found["recipe"] == "fast"
    assert [Path(row["file"]).parent.name for row in found["results"]] == ["plain"] * 3
    assert (
        succeed("search", "asked/plain/3.pam", "scenes").out
        == succeed("search", "asked/plain/3.pam", "s.db").out
    )


def test_bad_pictures_are_listed_and_the_rest_done(scenes):
    Path("scenes/.DS_Store").write_bytes(b"\0")
    Path("scenes/notes.txt").write_text("hello")
    Path("scenes/cut.pgm").write_bytes(b"P5 9 9 255 ")
    Path("scenes/gone.png").symlink_to("nowhere")
    write_pnm("scenes/icon.pam", picture(4, 4))
    result = run("index", "scenes", "s.db")
    *warnings, summary = result.err.splitlines()
    assert [line.split(": ")[1] for line in warnings] == [
        "scenes/cut.pgm",
        "scenes/gone.png",
        "scenes/icon.pam",
    ]
    assert (result.code, "9 learnt" in summary, "3 failed" in summary) == (3, True, True)


def test_cluster_and_classify_measure_accuracy(scenes):
    grouped = json.loads(succeed("cluster", "scenes", "--labels", "--json").out)
    assert (grouped["accuracy"], [row["cluster"] for row in grouped["results"]]) == (1, sorted([0, 1, 2] * 3))
    result = succeed(
        "classify", "asked", "scenes", "--labels", "--csv", "--recipe", "paper", "--test-patches", 99
    )
    rows = list(csv.DictReader(io.StringIO(result.out)))
    assert [row["class"] for row in rows] == ["<b>", "'=1+1", "plain"]
    assert rows[0]["recipe"] == "paper, test_patches=99, size=128"
    assert "100.0% right" in result.err


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("index scenes asked", 2, "name the index file last"),
        ("index s.db scenes", 2, "not a folder"),
        ("index scenes scenes/plain/0.pam", 1, "not a bkmref index"),
        ("index scenes none/s.db", 1, "none/s.db"),
        ("index scenes s.db --sparsity 200", 1, "sparsity 200"),
        ("search asked/plain/3.pam s.db", 1, "s.db: No such file"),
        ("search none.png scenes", 1, "none.png"),
        ("search asked/plain/3.pam scenes -n 0", 1, "--count"),
        ("search asked/plain/3.pam scenes --json --csv", 2, "not allowed"),
        ("search asked/plain/3.pam scenes --sheet scenes/plain/0.pam", 1, "exists"),
        ("search asked/plain/3.pam scenes --sheet scenes/plain/0.pam -f", 1, "never overwritten"),
        ("cluster scenes", 2, "-k"),
        ("cluster scenes -k 10", 1, "more than the 9"),
        ("classify none.png scenes", 1, "none.png"),
        ("classify asked scenes/plain", 1, "subfolders"),
        ("experiments scenes", 1, "att"),
    ],
)
def test_mistakes_get_one_line(scenes, line, code, message):
    assert message in fail(*line.split(), code=code)
    assert not Path("s.db").exists()


KILLED_AT_3 = """
import os
from bkmref.similarity.collection import Index
Index("s.db", create=True).update("scenes", progress=lambda done, _: done == 3 and os.kill(os.getpid(), 9))
"""


def test_a_killed_run_keeps_what_it_had_learnt(scenes):
    assert subprocess.run([sys.executable, "-c", KILLED_AT_3], env=environment()).returncode == -9
    assert "6 learnt, 3 unchanged" in succeed("index", "scenes", "s.db").err
    assert [path.name for path in Path().glob("s.db*")] == ["s.db"]


def test_a_scheduler_gives_the_local_output(scenes, cluster):
    lines = ["search asked/plain/3.pam scenes", "cluster scenes -k 3", "classify asked scenes"]
    for line in map(str.split, lines):
        assert succeed(*line, "--json", "--scheduler", cluster.address) == succeed(*line, "--json")
    succeed("index", "scenes", "dask.db", "--scheduler", cluster.address)
    succeed("index", "scenes", "local.db")
    assert Path("dask.db").read_bytes() == Path("local.db").read_bytes()
    assert cluster.scheduler.n_tasks >= 4 * 9
