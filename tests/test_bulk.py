import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from files import write_pnm
from support import picture

import bkmref
from bkmref import batch, images


def fill(*names):
    for seed, name in enumerate(names):
        write_pnm(name, picture(16, 20, seed=seed))


def encode(inputs, folder="out", **settings):
    return {str(r.source): r for r in bkmref.encode_files(inputs, folder, **{"lossless": True} | settings)}


def statuses(results):
    return [result.status for result in results.values()]


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def test_a_folder_goes_there_and_back_with_its_subfolders(folder):
    fill("in/a.ppm", "in/trip 1/é.v2.PPM")
    Path("in/.DS_Store").write_bytes(b"\0")
    Path("in/notes.txt").write_text("notes")
    assert statuses(encode("in")) == ["written"] * 2
    assert sorted(contents("out")) == ["a.bkm", "trip 1/é.v2.bkm"]
    bkmref.decode_files("out", "back", format="pam")
    assert sorted(contents("back").values()) == sorted(Path(p).read_bytes() for p in images.find("in"))


def test_no_result_replaces_another(folder):
    names = ["a.png", "a.jpg", "A.PNG", "a.png.png", "x/b.png", "y/b.png", "c.png"]
    fill(*names)
    results = encode([*names, "c.png"])
    assert len({name.casefold() for name in contents("out")}) == len(names)
    assert [results[name].target.name for name in ("a.png", "a.jpg", "c.png")] == [
        "a.png.bkm",
        "a.jpg.bkm",
        "c.bkm",
    ]
    for name in names:
        np.testing.assert_array_equal(images.read(results[name].target).pixels, images.read(name).pixels)


def test_several_folders_keep_their_names(folder):
    fill("x/a.ppm", "y/a.ppm")
    encode(["x", "y/"])
    assert sorted(contents("out")) == ["x/a.bkm", "y/a.bkm"]


def test_a_bad_file_stops_no_other(folder):
    fill("a.ppm", "c.ppm")
    Path("b.ppm").write_bytes(b"P6 5 5 255\n")
    results = encode(["a.ppm", "b.ppm", "missing.ppm", "c.ppm"])
    assert statuses(results) == ["written", "failed", "failed", "written"]
    assert sorted(contents("out")) == ["a.bkm", "c.bkm"]


def test_a_second_run_encodes_only_what_is_missing(folder, monkeypatch):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    fill(*(f"in/{n}.ppm" for n in range(4)))
    with pytest.raises(KeyboardInterrupt):
        encode("in", progress=interrupt)
    assert statuses(encode("in")) == ["skipped", "skipped", "written", "written"]
    monkeypatch.setattr(Path, "read_bytes", lambda _: pytest.fail("finished work was read again"))
    assert statuses(encode("in")) == ["skipped"] * 4


def test_finished_work_is_recognised_after_its_dates_change(folder):
    fill("a.ppm")
    encode("a.ppm")
    os.utime("out/a.bkm", (1, 1))
    assert statuses(encode("a.ppm")) == ["skipped"]


def test_a_file_from_another_picture_or_setting_is_neither_trusted_nor_replaced(folder):
    fill("card1/IMG_1.ppm", "card2/IMG_1.ppm")
    for card in ("card1", "card2"):
        os.utime(f"{card}/IMG_1.ppm", (10**9, 10**9))
    encode("card1")
    before = contents("out")
    for results in (encode("card2"), encode("card1", lossless=False)):
        assert ["--force" in str(result.error) for result in results.values()] == [True]
    assert contents("out") == before
    assert statuses(encode("card2", force=True)) == ["written"] and contents("out") != before


def test_results_beside_their_sources_are_not_encoded_again_and_inputs_are_safe(folder):
    fill("in/a.ppm")
    assert [statuses(encode("in", "in")) for _ in range(2)] == [["written"], ["skipped"]]
    assert "never overwritten" in str(encode("in/a.bkm", "in", force=True)["in/a.bkm"].error)


def test_a_folder_without_pictures_is_an_error(folder):
    with pytest.raises(bkmref.Error, match="nothing to convert"):
        encode(".")


def test_processes_give_the_bytes_of_threads(folder):
    fill("in/a.ppm", "in/b.ppm")
    encode("in", "local")
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        encode("in", executor=executor)
    assert contents("out") == contents("local")


def test_dask_gives_the_bytes_of_a_local_run_though_a_worker_is_lost(folder, cluster):
    def stop_midway(done, total):
        if done == 2:
            cluster.stop_a_busy_worker()

    for seed in range(60):
        write_pnm(f"in/{seed}.ppm", np.tile(picture(50, 50, seed=seed), (6, 6, 1)))
    encode("in", "local", lossless=False)
    with batch.dask_executor(cluster.address) as executor:
        results = encode("in", executor=executor, progress=stop_midway, lossless=False)
    assert statuses(results) == ["written"] * 60
    assert contents("out") == contents("local")
    assert sorted(worker.poll() is None for worker in cluster.workers.values()) == [False, True]
