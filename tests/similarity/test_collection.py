import os
import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from files import write_pnm
from support import picture, same_on_every_variant

import bkmref
from bkmref import batch
from bkmref.similarity import search, store
from bkmref.similarity.collection import Index, Update, classify, cluster, subfolder_labels
from bkmref.similarity.prepare import resize

QUICK = {"training_patches": 400, "iterations": 2}


def fill(name, count, side=32):
    for seed in range(count):
        write_pnm(f"{name}/{seed:03}.pam", picture(side, side, seed=seed))


def stripes(angle, seed):
    rng, (y, x) = np.random.default_rng(seed), np.mgrid[:40, :40]
    phase = 0.9 * (x * np.cos(angle) + y * np.sin(angle)) + rng.uniform(0, 6)
    return (128 + 70 * np.sin(phase) + rng.normal(0, 8, x.shape)).astype(np.uint8)


def update(name="photos", path="photos.db", **choices):
    with Index(path, create=True, **QUICK) as index:
        return index.update(name, **choices)


def alter(statement):
    with closing(sqlite3.connect("photos.db")) as database, database:
        database.execute(statement)


def test_a_second_run_does_only_what_has_changed(folder):
    fill("photos", 5)
    assert update() == Update(learnt=5)
    before = Path("photos.db").read_bytes()
    assert update() == Update(unchanged=5)
    assert Path("photos.db").read_bytes() == before
    status = os.stat("photos/000.pam")
    write_pnm("photos/000.pam", picture(32, 32, seed=50))
    os.utime("photos/000.pam", ns=(status.st_atime_ns, status.st_mtime_ns))
    os.utime("photos/001.pam", (1, 1))
    Path("photos/002.pam").unlink()
    Path("photos/003.pam").write_bytes(b"P7\n")
    write_pnm("photos/deep/new.pam", picture(32, 32, seed=51))
    done = update()
    assert (done.learnt, done.unchanged, done.removed) == (2, 2, 1)
    assert list(done.failures) == [Path("photos/003.pam")]
    with Index("photos.db") as index:
        assert [path.stem for path in index.paths()] == ["000", "001", "004", "new"]
        assert index.search(picture(32, 32, seed=50), 1) == [(Path("photos/000.pam"), 1)]
    assert sorted(os.listdir()) == ["photos", "photos.db"]


def test_other_folders_and_an_unmounted_one_keep_their_pictures(folder):
    fill("photos", 2)
    fill("photos 2", 3)
    update("photos 2")
    shutil.rmtree("photos 2")
    assert update() == Update(learnt=2)
    Path("photos 2").mkdir()
    with pytest.raises(bkmref.Error, match="no pictures"):
        update("photos 2")
    with Index("photos.db") as index:
        assert len(index) == 5


def test_an_index_moves_with_its_pictures_whatever_their_names(folder):
    name = os.fsdecode(b"caf\xc3\xa9 \xff.pam")
    write_pnm(f"old/photos/{name}", picture(32, 32))
    update("old/photos", "old/a?b#%41.db")
    Path("old").rename("new")
    assert update("new/photos", "new/a?b#%41.db") == Update(unchanged=1)
    with Index("new/a?b#%41.db") as index:
        assert index.paths() == [Path("new/photos", name)]


def test_ctrl_c_loses_nothing(folder):
    def stop_at_3(done, _):
        if done == 3:
            raise KeyboardInterrupt

    fill("photos", 7)
    with pytest.raises(KeyboardInterrupt):
        update(progress=stop_at_3)
    assert update() == Update(learnt=4, unchanged=3)


def test_the_file_is_the_same_on_every_backend_and_thread_count(folder):
    def made(threads):
        Path("photos.db").unlink(missing_ok=True)
        update(threads=threads)
        return Path("photos.db").read_bytes()

    fill("photos", 4)
    assert same_on_every_variant(lambda: made(1)) == made(3)


def test_dask_writes_the_local_file_though_a_worker_is_lost(folder, cluster):
    def submit(*task):
        futures.append(executor.submit(*task))
        if len(futures) == 12:
            cluster.stop_a_busy_worker()
        return futures[-1]

    fill("photos", 24)
    futures = []
    with (
        batch.dask_executor(cluster.address) as executor,
        Index("dask.db", create=True, recipe="paper") as index,
    ):
        assert index.update("photos", executor=SimpleNamespace(submit=submit)) == Update(learnt=24)
    assert sum(worker.poll() is not None for worker in cluster.workers.values()) == 1
    with Index("local.db", create=True, recipe="paper") as index:
        index.update("photos")
    assert Path("dask.db").read_bytes() == Path("local.db").read_bytes()


def test_an_index_of_version_1_still_opens():
    with Index(Path(__file__).parents[2] / "conformance/index/version-1.db") as index:
        (match,) = index.search(Path(__file__).parents[2] / "conformance/ssnr/rings-1.pgm", 1)
    assert (match.path.name, match.score) == ("rings.pgm", 0.9981535460585724)


@pytest.mark.parametrize("content", [b"x", b"P5 1 1 255 x" * 100, None])
def test_another_file_is_never_written_to(folder, content):
    fill("photos", 1)
    if content:
        Path("photos.db").write_bytes(content)
    else:
        alter("CREATE TABLE accounts (name)")
    before = Path("photos.db").read_bytes()
    with pytest.raises(bkmref.InvalidFileError, match="not a bkmref index"):
        update()
    assert Path("photos.db").read_bytes() == before


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "version 2"),
        ("UPDATE recipe SET settings = '[]'", "damaged"),
        ("UPDATE samples SET samples = zeroblob(length(samples))", "crc32"),
        ("UPDATE sketches SET patches = x'00'", "damaged"),
        ("UPDATE sketches SET dictionary = randomblob(length(dictionary))", "crc32"),
        ("UPDATE pictures SET width = 3", "damaged"),
        ("UPDATE pictures SET width = 1, height = 1024", "damaged"),
        ("DELETE FROM sketches", "damaged"),
        ("DROP TABLE samples", "no such table"),
    ],
)
def test_a_damaged_index_is_an_error(folder, monkeypatch, statement, message):
    monkeypatch.setattr(search, "FIRST_ROUND", 2)
    fill("photos", 4)
    update()
    alter(statement)
    with pytest.raises(bkmref.Error, match=message), Index("photos.db") as index:
        index.search(picture(32, 32), 1)


def test_an_index_keeps_its_recipe(folder):
    Index("photos.db", create=True, colour=True).close()
    with Index("photos.db", recipe="fast") as index:
        assert str(index.recipe) == "fast, colour=True, size=128"
    with pytest.raises(bkmref.Error, match="made with the recipe fast, colour=True"):
        Index("photos.db", create=True, recipe="paper")


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    root = tmp_path_factory.mktemp("many")
    fill(root, 400)
    with Index(**QUICK) as index:
        index.update(root)
        yield index


def test_a_shortlist_finds_the_exact_best_without_scoring_all(many, monkeypatch):
    queries = [picture(32, 32, seed=seed) for seed in range(1000, 1006)]
    truths = [many.search(query, exhaustive=True) for query in queries]
    loads, load = [], store.Store.load
    monkeypatch.setattr(store.Store, "load", lambda *given: loads.append(1) or load(*given))
    found = [many.search(query, threads=1) for query in queries]
    assert len(loads) < len(queries) * len(many) / 2
    assert sum(len({*some} & {*truth}) for some, truth in zip(found, truths, strict=True)) >= 47
    assert many.search(queries[0], threads=3) == found[0]
    best = found[0][0]
    assert best.score == bkmref.ssnr(queries[0], bkmref.images.read(best.path).pixels, recipe=many.recipe)


@pytest.mark.parametrize("exhaustive", [False, True])
def test_a_search_holds_little_of_the_collection(many, exhaustive):
    tracemalloc.start()
    many.search(picture(32, 32), exhaustive=exhaustive, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(many) * 163_840 / 4  # a model's bytes


@pytest.mark.parametrize(("indexed", "asked"), [(384, 200), (384, 48), (48, 384)])
def test_a_resized_copy_finds_its_original(folder, indexed, asked):
    scenes = [picture(384, 384, 1, seed=seed)[..., None] for seed in range(8)]
    for number, scene in enumerate(scenes):
        write_pnm(f"photos/{number}.pam", resize(scene, indexed, indexed)[..., 0])
    with Index() as index:
        index.update("photos")
        best = [index.search(resize(scene, asked, asked)[..., 0])[0] for scene in scenes]
    assert [int(match.path.stem) for match in best] == list(range(8))


def test_mean_colour_breaks_ties(folder):
    for value in range(0, 256, 3):
        write_pnm(f"flat/{value}.pam", np.full((16, 16), value, np.uint8))
    with Index(**QUICK) as index:
        index.update("flat")
        matches = index.search(np.full((16, 16), 250, np.uint8), 3)
    assert [(path.stem, score) for path, score in matches] == [("249", 1), ("252", 1), ("246", 1)]


@pytest.mark.parametrize("rerank", [False, True])
def test_clustering_and_classifying_stripes(folder, rerank):
    for angle, seed in np.ndindex(3, 10):
        write_pnm(f"stripes/{angle}/more/{seed}.pam", stripes(angle, seed))
    with Index(**QUICK) as index:
        index.update("stripes")
        groups = cluster(index, 3, rerank=rerank)
        *verdicts, missing = classify(index, [stripes(2, 99), stripes(0, 98), "none.png"], rerank=rerank)
        with pytest.raises(bkmref.Error, match="31 clusters are more than the 30"):
            cluster(index, 31)
    assert [*groups.values()] == [int(path.parts[1]) for path in groups]
    assert [outcome.result().label for outcome in verdicts] == ["2", "0"]
    assert isinstance(missing.error, FileNotFoundError)


@pytest.mark.parametrize(
    ("names", "message"), [("a/1 a/2", "two or more"), ("a/1 b/2 stray", "stray has no")]
)
def test_every_example_needs_a_class(names, message):
    with pytest.raises(bkmref.Error, match=message):
        subfolder_labels(map(Path, names.split()))
