import re

import pytest
from support import picture

import bkmref

PIXELS = picture(96, 128)


@pytest.fixture(scope="module")
def grid():
    """The size and PSNR of many pairs."""
    files = [
        bkmref.encode_classic(PIXELS, block=p, clusters=k)
        for p in (2, 3, 4, 6, 8, 16)
        for k in (1, 4, 16, 64)
    ]
    return [(len(data), bkmref.psnr(PIXELS, bkmref.decode(data))) for data in files]


@pytest.mark.parametrize("max_bytes", [900, 2000, 5000])
def test_max_bytes_beats_a_grid(grid, max_bytes):
    data = bkmref.encode_classic(PIXELS, max_bytes=max_bytes)
    assert len(data) <= max_bytes
    assert bkmref.psnr(PIXELS, bkmref.decode(data)) >= max(q for size, q in grid if size <= max_bytes) - 0.1


@pytest.mark.parametrize("min_psnr", [25, 32, 37])
def test_min_psnr_beats_a_grid(grid, min_psnr):
    data = bkmref.encode_classic(PIXELS, min_psnr=min_psnr)
    assert bkmref.psnr(PIXELS, bkmref.decode(data)) >= min_psnr
    assert len(data) <= 1.02 * min(size for size, quality in grid if quality >= min_psnr)


def test_the_reported_pair_makes_the_same_file():
    options = {"coder": "cm", "mean_block": 2, "region": 64}
    data = bkmref.encode_classic(PIXELS, max_bytes=3000, **options)
    details = bkmref.info(data).details
    assert (
        bkmref.encode_classic(PIXELS, block=details["block"], clusters=details["clusters"], **options) == data
    )


@pytest.mark.parametrize(("target", "value", "kind"), [("max_bytes", 30, int), ("min_psnr", 90, float)])
def test_a_target_out_of_reach_gives_one_within_reach(target, value, kind):
    pixels = PIXELS[:48, :64]
    with pytest.raises(bkmref.ArgumentError, match=f"{target} is {value}") as error:
        bkmref.encode_classic(pixels, mean_clusters=2, **{target: value})
    nearest = kind(re.findall(r"[\d.]+", str(error.value))[-1])
    assert bkmref.encode_classic(pixels, mean_clusters=2, **{target: nearest})
