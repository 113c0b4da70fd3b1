"""The paths, pipes and folders of encode and decode."""

import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from files import environment, fail, run, run_process, succeed, write_pnm
from support import picture

import bkmref
from bkmref import images

PIXELS = picture(40, 50)


@pytest.fixture(autouse=True)
def photo(folder):
    write_pnm("photo.ppm", PIXELS)


@pytest.mark.parametrize(
    "name", ["my photo é.JPG", "wrong.gif", "no extension", "v1.2.ppm", "=1+1.png", "{0}<b>.png"]
)
def test_any_name_is_read_by_content(name):
    os.rename("photo.ppm", name)
    succeed("encode", name, "--lossless")
    np.testing.assert_array_equal(images.read(Path(name).with_suffix(".bkm")).pixels, PIXELS)


def test_an_output_that_exists_needs_force_and_the_input_is_never_overwritten():
    Path("photo.bkm").write_bytes(b"older")
    assert "--force" in fail("encode", "photo.ppm", "--lossless")
    assert Path("photo.bkm").read_bytes() == b"older"
    succeed("encode", "photo.ppm", "--lossless", "--force")
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    assert "--force" in fail("decode", "photo.bkm", "photo.ppm")
    assert "is the input" in fail("encode", "photo.bkm", "--force")
    with open("photo.bkm", "rb") as redirected:
        assert b"is the input" in run_process("encode", "-", "photo.bkm", "-f", stdin=redirected).stderr
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


def test_a_glob_of_two_pictures_does_not_write_one_over_the_other():
    write_pnm("second.ppm", PIXELS)
    assert "--output-dir" in fail("encode", "photo.ppm", "second.ppm", "--force", code=2)
    assert Path("second.ppm").read_bytes() == Path("photo.ppm").read_bytes()


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("encode missing.png", 1, "missing.png: No such file"),
        ("encode photo.ppm nowhere/a.bkm", 1, "no folder nowhere"),
        ("encode photo.ppm -d photo.ppm --lossless", 1, "not a folder"),
        ("encode photo.ppm --max-pixels 1999", 1, "--max-pixels"),
        ("encode photo.ppm --threads 0", 1, "threads"),
        ("decode photo.ppm a.ppm", 1, "photo.ppm: not a BKM file"),
        ("decode photo.ppm a.doc", 1, "the formats are"),
        ("decode a.bkm b.bkm --format png --force", 2, "not named like PNG"),
        ("decode a.bkm b.jpg --format png", 2, "not named like PNG"),
        ("encode .", 2, "--output-dir"),
        ("encode a b c", 2, "--output-dir"),
        ("encode - -d out", 2, "pipe"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(line, code, message):
    assert message in fail(*line.split(), code=code)
    assert os.listdir() == ["photo.ppm"]


def test_pipes_carry_the_data_and_nothing_else():
    source = Path("photo.ppm").read_bytes()
    encoded = run_process("encode", "-", "--lossless", "--json", input=source)
    assert encoded.stdout == bkmref.encode(PIXELS, lossless=True)
    assert json.loads(encoded.stderr)["size"] == len(encoded.stdout)
    assert run_process("decode", "-", "-", "--format", "pam", input=encoded.stdout).stdout == source


def test_a_full_disk_leaves_the_older_file():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    Path("photo.bkm").write_bytes(b"older")
    result = run_process("encode", "photo.ppm", "--lossless", "-f", preexec_fn=limit_file_size)
    assert (result.returncode, result.stderr) == (1, b"bkmref: photo.bkm: File too large\n")
    assert sorted(os.listdir()) == ["photo.bkm", "photo.ppm"] and Path("photo.bkm").read_bytes() == b"older"


@pytest.mark.parametrize("output", [[], ["--output-dir", "."]])
def test_ctrl_c_does_not_wait_for_the_encoder(output):
    program = """if True:
        import signal, sys, threading, bkmref.cli
        signal.signal(signal.SIGINT, signal.default_int_handler)
        bkmref.psnr = lambda *_, **__: print("busy", flush=True) or threading.Event().wait()
        sys.exit(bkmref.cli.main())"""
    command = [sys.executable, "-c", program, "encode", "photo.ppm", "-p", "2", *output]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment()
    ) as process:
        try:
            assert process.stdout.readline() == b"busy\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=120)[1] == b"bkmref: interrupted\n"
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT and os.listdir() == ["photo.ppm"]


def test_a_folder_with_a_bad_picture_does_the_rest_and_says_so():
    write_pnm("in/good.ppm", PIXELS)
    Path("in/bad.ppm").write_bytes(b"P6 9 9 255\n")
    Path("in/.DS_Store").write_bytes(b"\0")
    first = run("encode", "in", "--output-dir", "out", "--lossless")
    problem, summary = first.err.splitlines()
    assert first.code == 3 and "in/bad.ppm: truncated" in problem
    assert summary.startswith("out: 1 written") and summary.endswith("1 failed")

    write_pnm("in/bad.ppm", PIXELS)
    report = json.loads(succeed("encode", "in", "out/", "--lossless", "--json").out)
    assert [(file["output"], file["status"]) for file in report["files"]] == [
        ("out/bad.bkm", "written"),
        ("out/good.bkm", "skipped"),
    ]
    assert succeed("decode", "out", "-d", "back", "--format", "pam", "--quiet") == (0, "", "")
    assert Path("back/good.pam").read_bytes() == Path("photo.ppm").read_bytes()


def test_the_scheduler_option_runs_on_the_cluster(cluster):
    write_pnm("second.ppm", PIXELS[::-1])
    succeed("encode", "photo.ppm", "second.ppm", "-d", "out", "--lossless", "--scheduler", cluster.address)
    assert Path("out/second.bkm").read_bytes() == bkmref.encode(PIXELS[::-1], lossless=True)
    assert cluster.scheduler.n_tasks == 2


def test_without_pillow_pnm_works_and_the_rest_names_the_extra():
    program = "import sys, bkmref.cli; sys.modules['PIL'] = None; sys.exit(bkmref.cli.main())"

    def errors(line):
        command = [sys.executable, "-c", program, *line.split(), "--quiet"]
        return subprocess.run(command, capture_output=True, text=True, env=environment()).stderr

    assert errors("encode photo.ppm --lossless") == errors("decode photo.bkm back.ppm") == ""
    assert errors("decode photo.bkm").endswith("install bkmref[images]\n")
