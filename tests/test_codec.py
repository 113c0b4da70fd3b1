import numpy as np
import pytest
from files import phone_exif
from support import picture, same_on_every_variant

import bkmref
from bkmref import container
from bkmref.window import average

same = np.testing.assert_array_equal


@pytest.fixture(params=["layered", "classic", "lossless"])
def encode(request):
    if request.param == "classic":
        return lambda pixels, **settings: bkmref.encode_classic(pixels, block=2, **settings)
    return lambda pixels, **settings: bkmref.encode(pixels, lossless=request.param == "lossless", **settings)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_shape_type_and_alpha_come_back_on_every_backend(encode, channels, dtype):
    pixels = picture(21, 30, channels, dtype)
    data = same_on_every_variant(lambda: encode(pixels))
    back = same_on_every_variant(lambda: bkmref.decode(data))
    assert (back.shape, back.dtype, back.flags.writeable) == (pixels.shape, dtype, True)
    assert bkmref.psnr(back, pixels) > 28
    if channels % 2 == 0:
        same(back[..., -1], pixels[..., -1])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_the_layout_of_an_array_does_not_matter_and_it_is_not_changed(encode, channels, dtype):
    pixels = picture(20, 24, channels, dtype)
    plain, read_only = pixels.copy(), pixels.copy()
    read_only.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + pixels.tobytes(), dtype, offset=1).reshape(pixels.shape)
    layouts = [
        read_only,
        np.flip(np.flip(pixels).copy()),
        pixels.T.copy().T,
        pixels.repeat(2, 1)[:, ::2],
        unaligned,
    ]
    for layout in [*layouts, pixels.astype(pixels.dtype.newbyteorder(">"))]:
        assert encode(layout) == encode(plain)
    same(plain, pixels)


@pytest.mark.parametrize("shape", [(1, 60_000), (60_000, 1, 3)])
def test_a_very_long_side(encode, shape):
    pixels = np.linspace(0, 255, np.prod(shape)).astype(np.uint8).reshape(shape)
    assert bkmref.psnr(bkmref.decode(encode(pixels)), pixels) > 35


def test_every_size_to_40():
    whole = picture(40, 40)
    for height in range(1, 41):
        for width in range(1, 41):
            pixels = whole[:height, :width]
            assert bkmref.psnr(bkmref.decode(bkmref.encode(pixels, quality=90, effort=1)), pixels) > 30


@pytest.mark.parametrize(
    "colour", [0, 255, 77, (255, 0, 0), (1, 254, 130), (9, 8, 7, 0), np.uint16([3001, 65535, 0])]
)
def test_a_flat_picture_is_exact_and_tiny(encode, colour):
    pixels = np.full((100, 130, *np.shape(colour)), colour, getattr(colour, "dtype", np.uint8))
    data = encode(pixels)
    same(bkmref.decode(data), pixels)
    assert len(data) < 200


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("kind", ["two colours", "checkerboard", "colour checkerboard", "noise"])
def test_extreme_pictures_do_not_overflow(kind, dtype):
    y, x, channel = np.mgrid[:32, :36, :3]
    bits = {
        "two colours": (x > y) ^ (channel == 1),
        "checkerboard": (x + y) % 2,
        "colour checkerboard": (x + y + channel) % 2,
        "noise": np.random.default_rng(0).random(x.shape),
    }[kind]
    pixels = (bits * np.iinfo(dtype).max).astype(dtype)
    for quality, least in ((0, 5), (75, 20), (100, 45)):
        back = same_on_every_variant(lambda q=quality: bkmref.decode(bkmref.encode(pixels, quality=q)))
        assert bkmref.psnr(back, pixels) > least


def test_a_narrow_span_of_16_bits_comes_back_in_that_span(encode):
    pixels = (3000 + picture(60, 70, 1, np.uint16) / 65.535).astype(np.uint16)
    back = bkmref.decode(encode(pixels))
    assert back.dtype == np.uint16 and 3000 <= back.min() < back.max() <= 4000
    assert bkmref.psnr(back, pixels, peak=1000) > 32


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_crop_is_that_part_of_the_whole_at_any_reduction(encode, channels):
    data = encode(picture(70, 90, channels))
    whole = bkmref.decode(data)
    same(bkmref.decode(data, crop=(13, 7, 88, 41)), whole[7:41, 13:88])
    reduced = bkmref.decode(data, reduce=4)
    assert bkmref.psnr(np.squeeze(average(np.atleast_3d(whole), 4)), reduced) > 30
    same(bkmref.decode(data, crop=(13, 7, 88, 41), reduce=4), reduced[1:11, 3:22])
    assert bkmref.decode(data, reduce=2**20).shape[:2] == (1, 1)


def test_info_has_the_header_and_metadata(encode):
    data = encode(picture(5, 6, 4, np.uint16), icc_profile=b"icc", exif=b"Exif\0\0MM", xmp=b"<x/>")
    info = bkmref.info(memoryview(bytearray(data)))
    assert (info.width, info.height, info.channels, info.depth, info.size) == (6, 5, 4, 16, len(data))
    assert (info.icc_profile, info.exif, info.xmp) == (b"icc", b"MM", b"<x/>")
    assert 0 < info.size - sum(info.parts.values()) < 64


def test_exif_that_would_leave_the_picture_on_its_side_is_refused():
    with pytest.raises(bkmref.ArgumentError, match="orientation 6"):
        bkmref.encode(picture(4, 4), exif=phone_exif(6))


def test_too_many_pixels_are_refused_before_any_memory_is_taken(encode):
    with pytest.raises(bkmref.LimitError, match="max_pixels"):
        encode(np.broadcast_to(np.uint8(0), (2**20, 2**20, 3)))
    claim = container.write(container.Header("layered", 2**20, 2**20, 3, 8), {"colour": b"?"})
    with pytest.raises(bkmref.LimitError, match="max_pixels"):
        bkmref.decode(claim)
    assert bkmref.decode(encode(picture(4, 5), max_pixels=20), max_pixels=20).shape == (4, 5, 3)


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        (np.zeros((4, 4)), "floating-point"),
        (np.zeros((4, 4), np.int16), "int16"),
        (np.zeros((4, 4), bool), "bool"),
        (np.zeros((4, 4, 5), np.uint8), "shape"),
        (np.zeros((0, 4), np.uint8), "shape"),
        (np.zeros(4, np.uint8), "shape"),
        ("photo.png", "uint8"),
        ([[1, 2], [3]], "array"),
    ],
)
def test_what_is_not_a_picture_is_refused(pixels, message):
    with pytest.raises(bkmref.ArgumentError, match=message):
        bkmref.encode(pixels)


@pytest.mark.parametrize(
    "settings",
    [
        *({"quality": value} for value in (-1, 101, float("nan"), "75")),
        *({"effort": value} for value in (0, 10, 2.5)),
        {"tune": "vmaf"},
        {"threads": 0},
        {"max_bytes": 0},
        {"max_bytes": 500, "min_psnr": 30},
        {"max_bytes": 5, "lossless": True},
        {"book": b"", "lossless": True},
        {"xmp": "<x/>"},
    ],
    ids=str,
)
def test_a_bad_setting_of_encode_is_named(settings):
    with pytest.raises(bkmref.ArgumentError, match=next(iter(settings))):
        bkmref.encode(picture(4, 4), **settings)


@pytest.mark.parametrize(
    "settings",
    [
        *({"crop": box} for box in ((0, 0, 5, 4), (2, 0, 2, 4), (-1, 0, 2, 2), (0, 0, 2), (0.5, 0, 2, 2), 3)),
        *({"reduce": factor} for factor in (0, 3, 2.0)),
    ],
    ids=str,
)
def test_a_bad_setting_of_decode_is_named(settings):
    with pytest.raises(bkmref.ArgumentError, match=next(iter(settings))):
        bkmref.decode(bkmref.encode(picture(4, 4), lossless=True), **settings)


def test_a_path_is_not_mistaken_for_data():
    with pytest.raises(bkmref.ArgumentError, match="bytes"):
        bkmref.decode("photo.bkm")
