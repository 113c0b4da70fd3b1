from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from support import picture, same_on_every_variant

import bkmref
from bkmref import batch

QUICK = {"training_patches": 400, "test_patches": 200, "iterations": 2}
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
each_recipe = pytest.mark.parametrize("recipe", ["paper", "fast"])


def awkward_pictures():
    y, x = np.mgrid[:24, :24]
    noise = np.random.default_rng(0).integers(256, size=(24, 24))
    simple = [0 * x, 0 * x + 255, 255 * ((x + y) % 2), 255 * (x > 11), noise, noise[:8, :8], noise[:8]]
    return [*(pixels.astype(np.uint8) for pixels in simple), picture(40, 31), picture(9, 50, 4, np.uint16)]


@each_recipe
def test_scores_are_symmetric_in_range_and_the_same_everywhere(recipe):
    pictures = awkward_pictures()
    matrix = same_on_every_variant(lambda: bkmref.ssnr_matrix(pictures, recipe=recipe, threads=1, **QUICK))
    assert (matrix == matrix.T).all()
    assert (matrix.diagonal() == 1).all()
    assert 0 < matrix.min() < 0.5
    assert matrix.max() == 1
    assert (bkmref.ssnr_matrix(iter(pictures), recipe=recipe, threads=5, **QUICK) == matrix).all()
    for a, b in [(0, 4), (7, 3), (8, 7), (1, 1)]:
        assert bkmref.ssnr(pictures[a], pictures[b], recipe=recipe, **QUICK) == matrix[a, b]


@each_recipe
def test_a_shifted_copy_scores_above_another_picture(recipe):
    scene, other = picture(90, 90, seed=1), picture(90, 90, seed=2)
    copy = bkmref.ssnr(scene[:80, :80], scene[7:, 3:], recipe=recipe)
    assert bkmref.ssnr(scene[:80, :80], other, recipe=recipe) < copy


@each_recipe
@pytest.mark.parametrize("value", [0, 77, 255])
def test_identical_flat_pictures_score_1(recipe, value):
    assert bkmref.ssnr(*np.full((2, 16, 16), value, np.uint8), recipe=recipe) == 1


@each_recipe
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_what_lies_under_full_transparency_does_not_count(recipe, dtype):
    a = picture(40, 40, 4, dtype)
    a[:20, :, 3] = 0
    b = a.copy()
    b[:20, :, :3] = np.random.default_rng(0).choice([0, np.iinfo(dtype).max], (20, 40, 3))
    assert (bkmref.ssnr_matrix([a, b], recipe=recipe, clip=False, **QUICK) == 1).all()


def test_any_layout_of_an_array_scores_the_same():
    a, b = picture(30, 40, 3, np.uint16), picture(30, 30, 1)
    read_only = b.copy()
    read_only.flags.writeable = False
    expected = bkmref.ssnr(a, b, **QUICK)
    assert bkmref.ssnr(np.asfortranarray(a.astype(">u2")), read_only, **QUICK) == expected
    assert bkmref.ssnr(a[::-1].copy()[::-1], b.T.copy().T, **QUICK) == expected


@each_recipe
def test_hue_counts_only_in_colour(recipe):
    grey = picture(48, 48, 1)[..., None].clip(60, 195).astype(int)
    red, green = ((grey + tint).astype(np.uint8) for tint in (np.array([51, -26, 0]), np.array([-51, 26, 0])))
    assert bkmref.ssnr(red, green, recipe=recipe, **QUICK) == 1
    assert bkmref.ssnr(red, green, recipe=recipe, colour=True, **QUICK) < 0.9


@each_recipe
def test_space_time_patches_see_the_direction_of_motion(recipe):
    scene = np.random.default_rng(0).integers(256, size=(20, 26), dtype=np.uint8).repeat(3, 0).repeat(3, 1)
    forwards = np.array([scene[:, 2 * frame : 2 * frame + 60] for frame in range(8)])
    clips = [forwards[:4], list(forwards[4:]), forwards[:3:-1]]
    _, same_way, other_way = bkmref.ssnr_matrix(clips, recipe=recipe, frames=3, patch=4)[0]
    assert other_way < 0.8 * same_way


@pytest.mark.parametrize(
    "setting",
    ["patch", "atoms", "sparsity", "iterations", "training_patches", "test_patches", "seed", "size"],
)
def test_each_setting_changes_the_score(setting):
    a, b = picture(30, 30, seed=1), picture(30, 30, seed=2)
    assert bkmref.ssnr(a, b, **QUICK | {setting: np.int64(11)}) != bkmref.ssnr(a, b, **QUICK)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sparsity": 200}, "sparsity 200 .* 128 atoms"),
        ({"sparsity": 9, "atoms": 4}, "sparsity 9 .* 4 atoms"),
        ({"sparsity": 33}, "1 to 32"),
        ({"recipe": "quick"}, "paper, fast"),
        ({"patch": 17}, "16x16, smaller than one 17x17 patch"),
        ({"patch": 20, "colour": True}, "1200 samples; the limit is 1024"),
        ({"patch": 2.5}, "whole number"),
        ({"size": 4}, "smaller than a patch"),
        ({"frames": 2}, "shape"),
        ({"atom": 3}, "not 'atom'"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(bkmref.Error, match=message):
        bkmref.ssnr(picture(16, 16, 1), picture(16, 16, 1), **settings)


def test_the_matrix_names_a_bad_picture_and_takes_none():
    with pytest.raises(bkmref.Error, match=r"picture 1: .* 20x7"):
        bkmref.ssnr_matrix([picture(8, 8), picture(7, 20)])
    assert bkmref.ssnr_matrix([]).shape == (0, 0)


def test_processes_give_the_local_bytes():
    pictures = awkward_pictures()
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        remote = bkmref.ssnr_matrix(pictures, executor=executor, **QUICK)
    assert remote.tobytes() == bkmref.ssnr_matrix(pictures, **QUICK).tobytes()


def test_dask_gives_the_local_bytes_though_a_worker_is_lost(cluster):
    pictures = [picture(32, 32, seed=seed) for seed in range(24)]

    def with_a_loss():
        yield from pictures
        cluster.stop_a_busy_worker()

    with batch.dask_executor(cluster.address) as executor:
        remote = bkmref.ssnr_matrix(with_a_loss(), executor=executor)
    assert sum(worker.poll() is not None for worker in cluster.workers.values()) == 1
    assert remote.tobytes() == bkmref.ssnr_matrix(pictures).tobytes()
