import json
from pathlib import Path

import numpy as np
import pytest
from files import fail, succeed
from support import picture

import bkmref
from bkmref import images

pytestmark = pytest.mark.usefixtures("folder")


def compare(a, b, *options):
    images.write("a.pam", a)
    images.write("b.pam", b)
    return json.loads(succeed("compare", "a.pam", "b.pam", "--json", *options).out)


def test_a_picture_and_its_classic_file():
    original = picture(40, 50)
    images.write("a.ppm", original)
    succeed("encode", "a.ppm", "-p", "5", "-k", "8")
    decoded = bkmref.decode(Path("a.bkm").read_bytes())
    assert succeed("compare", "a.ppm", "a.bkm").out.splitlines() == [
        f"PSNR     {bkmref.psnr(original, decoded):.2f} dB",
        f"MS-SSIM  {bkmref.ms_ssim(original, decoded):.5f}",
        f"SSNR     {bkmref.ssnr(original, decoded):.5f} (paper recipe)",
    ]


def test_equal_pictures_give_valid_json():
    assert compare(picture(20, 20), picture(20, 20)) == {
        "psnr": "inf",
        "ms_ssim": 1,
        "ssnr": 1,
        "recipe": "paper",
    }


def test_different_sizes_get_ssnr_alone():
    a, b = picture(20, 30), picture(30, 25, 1)
    expected = bkmref.ssnr(a, b, recipe="fast")
    assert compare(a, b, "--recipe", "fast") == {
        "psnr": None,
        "ms_ssim": None,
        "ssnr": expected,
        "recipe": "fast",
    }
    assert "not 30x20 and 25x30" in succeed("compare", "a.pam", "b.pam").out


def test_tiny_pictures_get_no_ssnr():
    result = compare(picture(4, 9), picture(4, 9) // 2, "--peak", "100")
    assert (result["psnr"], result["ssnr"]) == (
        bkmref.psnr(picture(4, 9), picture(4, 9) // 2, peak=100),
        None,
    )


def test_the_way_a_picture_was_saved_does_not_count():
    grey, other = picture(20, 20, 1), picture(20, 20, 1, seed=1)
    rgba = np.dstack([other, other, other, np.full_like(other, 255)]) * np.uint16(257)
    assert compare(grey, rgba)["psnr"] == pytest.approx(bkmref.psnr(grey, other))


def test_transparency_counts():
    grey = picture(20, 20, 1)
    assert compare(np.dstack([grey] * 3), np.dstack([grey, grey * 0]))["psnr"] == pytest.approx(
        10 * np.log10(4)
    )


def test_errors_name_their_cause():
    images.write("a.ppm", picture(9, 9))
    Path("b.png").write_bytes(b"")
    assert "b.png: the file is empty" in fail("compare", "a.ppm", "b.png")
    assert "--profile classic" in fail("encode", "a.ppm", "-p", "4", "--max-bytes", "999", code=2)
