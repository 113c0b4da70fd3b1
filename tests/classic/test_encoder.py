import hashlib
import itertools
import random
import threading
import time

import numpy as np
import pytest
from support import picture, same_on_every_variant

import bkmref
from bkmref import container
from bkmref.classic import stages, syntax
from bkmref.classic.encoder import cut
from bkmref.window import average

OPTIONS = [
    dict(zip(("separate_channels", "mean_block", "region", "algorithm", "coder"), values, strict=True))
    for values in itertools.product(
        (False, True), (None, 2), (None, 12), ("hartigan-wong", "lloyd"), ("lzma", "cm")
    )
]


def pattern(height, width):
    """Made in integers, so that the pinned hashes do not depend on numpy's generators."""
    y, x, c = np.mgrid[:height, :width, :3]
    return ((x * x // (9 + c) + y * (3 + c) + (x * y) % 7 * 5 + (x // 9 + y // 7) % 2 * 60) % 256).astype(
        np.uint8
    )


@pytest.mark.parametrize("options", OPTIONS, ids=lambda o: "-".join(map(str, o.values())))
def test_every_option_gives_the_same_bytes_everywhere(options):
    rng = random.Random(str(options))
    shape = rng.randint(13, 30), rng.randint(13, 30), rng.choice([1, 3, 3])
    pixels = picture(*shape, rng.choice([np.uint8, np.uint16]), rng.randrange(99))
    options = options | {"block": rng.randint(2, 4), "clusters": rng.randint(2, 9), "mean_clusters": 20}
    data = same_on_every_variant(lambda: bkmref.encode_classic(pixels, **options, threads=1))
    assert bkmref.encode_classic(pixels, **options, threads=3) == data
    decoded = same_on_every_variant(lambda: bkmref.decode(data))
    assert (decoded.shape, decoded.dtype) == (pixels.shape, pixels.dtype)
    assert bkmref.psnr(pixels, decoded) > 22
    other = options | {"coder": "cm" if options["coder"] == "lzma" else "lzma"}
    np.testing.assert_equal(bkmref.decode(bkmref.encode_classic(pixels, **other)), decoded)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"coder": "lzma"}, "75624f6bb2ba86d3"),
        ({"coder": "cm"}, "a4bee7407fc8aea3"),
        ({"coder": "cm", "algorithm": "lloyd", "seed": 7}, "661eb23cdb116871"),
        ({"coder": "cm", "separate_channels": True, "mean_block": 2, "region": 32}, "7cf4ff75ea109637"),
    ],
)
def test_pinned_output(variant, options, expected):
    data = bkmref.encode_classic(pattern(45, 62), block=4, clusters=9, mean_clusters=30, **options)
    if options["coder"] == "lzma":  # liblzma's output may change between versions, but the payload may not
        contents, codebooks = syntax.read(container.read(data))
        data = stages.payload(contents.arrays(), syntax.values_of(contents, codebooks))
    assert hashlib.sha256(data).hexdigest()[:16] == expected


@pytest.mark.parametrize(("block", "clusters"), [(5, 8), (7, 50)])
def test_labels_take_two_bytes_a_block(block, clusters):
    pixels = picture(210, 210)
    details = bkmref.info(bkmref.encode_classic(pixels, block=block, clusters=clusters)).details
    assert details["label_bytes"] * 3 * block**2 == 2 * pixels.size
    assert details["centres"]["residuals"] == clusters


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_labels_name_the_nearest_stored_centres(dtype):
    pixels = picture(90, 120, 3, dtype)
    codebooks = syntax.read(container.read(bkmref.encode_classic(pixels, block=3, clusters=40)))[1]
    means, residuals = cut(pixels, 3, 3)
    for points, codebook in zip((residuals, means.reshape(-1, 3)), codebooks, strict=True):
        centres = codebook.centres.reshape(len(codebook.centres), -1).astype(np.int64)
        distances = ((points[:, None] - centres) ** 2).sum(2)
        np.testing.assert_equal(distances[range(len(points)), codebook.labels.ravel()], distances.min(1))


def test_every_small_size_comes_back():
    for size in range(1, 41):
        for height, width in ((size, size), (1, size), (size, 41 - size)):
            pixels = picture(height, width)
            options = {"block": size % 32 + 1, "mean_block": size % 4 or None, "region": size % 3 * 9 or None}
            data = bkmref.encode_classic(pixels, clusters=65536, mean_clusters=65536, **options)
            np.testing.assert_equal(bkmref.decode(data), pixels)


@pytest.mark.parametrize("shape", [(1, 60_000), (60_000, 2)])
def test_long_pictures(shape):
    pixels = picture(*shape)
    assert bkmref.psnr(pixels, bkmref.decode(bkmref.encode_classic(pixels, coder="cm"))) > 30


@pytest.mark.parametrize("coder", ["lzma", "cm"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_flat_and_saturated_pictures_are_exact(coder, dtype):
    peak = np.iinfo(dtype).max
    flat = np.full((300, 400, 3), (peak, 0, 77), dtype)
    checkerboard = (np.indices((100, 100, 3)).sum(0) % 2 * peak).astype(dtype)
    for pixels, most in ((flat, 100), (checkerboard, 400)):
        data = bkmref.encode_classic(pixels, coder=coder)
        assert len(data) < most
        np.testing.assert_equal(bkmref.decode(data), pixels)


def test_a_narrow_16_bit_range_keeps_its_detail():
    pixels = picture(80, 80, 1).astype(np.uint16) * 3 + 3000
    assert bkmref.psnr(pixels, bkmref.decode(bkmref.encode_classic(pixels)), peak=765) > 35


def test_more_than_256_clusters():
    noise = np.random.default_rng(0).integers(0, 256, (80, 80, 3), np.uint8)
    data = bkmref.encode_classic(noise, block=2, clusters=1000, mean_clusters=300)
    assert bkmref.info(data).details["centres"] == {"residuals": 1000, "means": 300}
    assert bkmref.psnr(noise, bkmref.decode(data)) > 20


def test_alpha_metadata_and_strides():
    pixels = picture(30, 40, 4, np.uint16)
    data = bkmref.encode_classic(pixels, icc_profile=b"icc", exif=b"exif", xmp=b"xmp")
    np.testing.assert_equal(bkmref.decode(data)[..., 3], pixels[..., 3])
    assert (bkmref.info(data).icc_profile, bkmref.info(data).exif) == (b"icc", b"exif")
    odd = np.asfortranarray(pixels[::-1].astype(">u2"))[::-1]
    assert bkmref.encode_classic(odd) == bkmref.encode_classic(pixels)


@pytest.mark.parametrize("options", [{}, {"region": 20, "mean_block": 3, "separate_channels": True}])
def test_crop_and_reduce(options):
    data = bkmref.encode_classic(picture(61, 83), block=4, **options)
    whole, rng = bkmref.decode(data), random.Random(0)
    for _ in range(30):
        (left, right), (top, bottom) = (sorted(rng.sample(range(side + 1), 2)) for side in (83, 61))
        np.testing.assert_equal(
            bkmref.decode(data, crop=(left, top, right, bottom)), whole[top:bottom, left:right]
        )
    np.testing.assert_equal(bkmref.decode(data, reduce=4), average(whole, 4))


@pytest.mark.parametrize(
    "bad",
    [
        {"block": 0},
        {"block": 33},
        {"clusters": 65537},
        {"mean_clusters": 0},
        {"mean_block": 33},
        {"region": 0},
        {"region": 1, "block": 1},
        {"algorithm": "macqueen"},
        {"coder": "zpaq"},
        {"seed": -1},
        {"max_pixels": 100},
    ],
)
def test_bad_options_are_named(bad):
    with pytest.raises(bkmref.Error, match=next(iter(bad))):
        bkmref.encode_classic(np.zeros((200, 200), np.uint8), **bad)


def test_ctrl_c_stops_the_other_thread(monkeypatch):
    calls = []

    def endless(*_, checkpoint, **__):
        calls.append(None)
        if threading.current_thread() is threading.main_thread():
            while len(calls) < 2:
                time.sleep(0.001)
            raise KeyboardInterrupt
        for _ in range(5000):
            checkpoint()
            time.sleep(0.001)
        calls.append("never stopped")

    monkeypatch.setattr("bkmref.clustering.kmeans", endless)
    with pytest.raises(KeyboardInterrupt):
        bkmref.encode_classic(picture(100, 100), threads=2)
    assert calls == [None, None]
