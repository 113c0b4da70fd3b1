import re

import numpy as np
import pytest
from support import picture

import bkmref
from bkmref import images, kernels
from bkmref.layered.colour import choose_colour, forward_matrix
from bkmref.layered.exact import exp2, log2

PHOTO = picture(96, 128)
needs_c = pytest.mark.skipif(not kernels.instruction_sets(), reason="slow without the C module")


def round_trip(pixels, **settings):
    data = bkmref.encode(pixels, **settings)
    return len(data), bkmref.psnr(pixels, bkmref.decode(data))


@needs_c
def test_size_and_psnr_rise_with_quality():
    pixels = picture(256, 384)
    sizes, psnrs = zip(*(round_trip(pixels, quality=quality) for quality in range(0, 101, 10)), strict=True)
    assert list(sizes) == sorted(set(sizes))
    assert list(psnrs) == sorted(set(psnrs))


@pytest.mark.parametrize("tune", ["balanced", "psnr", "ssim"])
def test_quality_100_passes_50_db_on_noise(tune):
    noise = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    assert round_trip(noise, quality=100, tune=tune)[1] > 50


@needs_c
def test_quality_100_passes_50_db_on_kodak(data):
    for path in sorted(data.glob("kodak/*.png")):
        assert round_trip(images.read(path).pixels, quality=100)[1] > 50, path.name


@pytest.mark.parametrize(("first", "last"), [(0, 255), (10, 40)])
def test_a_gradient_has_no_bands(first, last):
    ramp = np.linspace(first, last, 512)
    pixels = np.broadcast_to(ramp.round().astype(np.uint8)[None, :, None], (128, 512, 3))
    back = bkmref.decode(bkmref.encode(pixels)).astype(int)
    assert np.abs(back - pixels).max() <= 2
    assert max(np.abs(np.diff(back, axis=axis)).max() for axis in (0, 1)) <= 1


@needs_c
def test_threads_do_not_change_bytes_or_pixels():
    pixels = picture(700, 1100)
    files = {bkmref.encode(pixels, threads=threads) for threads in (1, 2, 5)}
    assert len(files) == 1
    data = files.pop()
    assert len({bkmref.decode(data, threads=threads).tobytes() for threads in (1, 2, 5)}) == 1


@pytest.mark.parametrize("name", ["kodim08.png", "kodim20.png"])
def test_kodak_is_the_same_on_every_variant_and_thread_count(data, name):
    pixels, results = images.read(data / "kodak" / name).pixels, set()
    for variant, threads in [
        ("python", 2),
        *((isa, n) for isa in kernels.instruction_sets() for n in (1, 2, 5)),
    ]:
        with kernels.use(variant):
            file = bkmref.encode(pixels, threads=threads)
            results.add((file, bkmref.decode(file, threads=threads).tobytes()))
    assert len(results) == 1


@pytest.mark.parametrize("most", [300, 1500, 9000])
def test_max_bytes_is_met_closely(most):
    assert 0.95 * most <= len(bkmref.encode(PHOTO, max_bytes=most)) <= most


@pytest.mark.parametrize("least", [28, 41, 55])
def test_min_psnr_is_met_closely(least):
    assert least <= round_trip(PHOTO, min_psnr=least)[1] < least + 0.4


def test_a_size_out_of_reach_names_one_that_is_not():
    with pytest.raises(bkmref.ArgumentError, match="smallest") as refusal:
        bkmref.encode(PHOTO, max_bytes=20)
    nearest = int(re.findall(r"\d+", str(refusal.value))[-1])
    assert len(bkmref.encode(PHOTO, max_bytes=nearest)) == nearest


def test_a_psnr_out_of_reach_names_one_that_is_not():
    pixels = picture(24, 24, dtype=np.uint16)
    with pytest.raises(bkmref.ArgumentError, match="reaches") as refusal:
        bkmref.encode(pixels, min_psnr=120)
    nearest = float(re.search(r"([\d.]+) dB", str(refusal.value))[1])
    assert round_trip(pixels, min_psnr=nearest)[1] >= nearest > 65


def test_a_checkerboard_gets_its_own_colour_axis():
    board = np.array([[200, 40, 40], [40, 40, 200]], np.uint8)[np.indices((128, 128)).sum(0) % 2]
    assert np.abs(choose_colour(board).matrix[:3]).tolist() == [91, 0, 91]


def test_the_forward_matrix_undoes_the_decoders():
    colour = choose_colour(PHOTO)
    product = np.reshape(colour.matrix, (3, 3)).T @ np.reshape(forward_matrix(colour), (3, 3))
    np.testing.assert_allclose(product / 2 ** (7 + 13), np.eye(3), atol=2e-4)


def test_exact_powers_and_logarithms():
    for value in -3.3, 0, 0.5, 9.87:
        assert exp2(value) == pytest.approx(2**value, rel=1e-4)
        assert log2(2.0**value) == pytest.approx(value, abs=1e-4)
