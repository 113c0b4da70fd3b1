import io
import re
import zlib

import numpy as np
import pytest
from files import P3, icc_profile, opened, phone_exif
from support import picture

import bkmref
from bkmref import images
from bkmref.images import Picture, gamma

Image = pytest.importorskip("PIL.Image")
XMP = b"<x:xmpmeta xmlns:x='adobe:ns:meta/'/>"


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("format", ["png", "tiff"])
def test_libpng_and_libtiff_read_every_bit_that_was_written(format, channels, dtype):
    decode = getattr(pytest.importorskip("imagecodecs"), f"{format}_decode")
    pixels = np.tile(picture(50, 60, channels, dtype), (9, 6, 1)[: 2 + (channels > 1)])  # over one strip
    np.testing.assert_array_equal(decode(images.to_bytes(pixels, format)), pixels, strict=True)


@pytest.mark.parametrize("format", ["png", "jpg", "tif", "webp", "avif"])
def test_metadata_is_written_and_never_turns_the_picture_again(format):
    image = opened(images.to_bytes(Picture(picture(16, 24), icc_profile(), phone_exif(6)[6:], XMP), format))
    assert (image.size, image.info["icc_profile"], image.info["xmp"]) == ((24, 16), icc_profile(), XMP)
    assert image.getexif().get(0x0112, 1) == 1
    assert image.getexif().get_ifd(0x8825)[1] == "N"


def test_a_profile_that_cannot_travel_is_applied():
    grey = Picture(np.full((4, 4), 128, np.uint8), gamma.to_profile(gamma.UNIT, None, grey=True))
    for format in ("bmp", "webp"):  # half of linear light is 188 in sRGB
        read = images.read(images.to_bytes(grey, format))
        assert read.icc_profile is None and abs(int(read.pixels[0, 0, 0]) - 188) <= 1


def test_png_gamma_survives_as_a_profile_and_returns_as_chunks():
    profile = gamma.to_profile(55_556, P3, grey=False)
    data = images.to_bytes(Picture(picture(4, 4), profile), "png")
    assert opened(data).info == {"gamma": 0.55556, "chromaticity": tuple(n / 100_000 for n in P3)}
    assert images.read(data).icc_profile == profile


def test_the_gamma_profile_has_the_published_primaries_of_srgb():

    from PIL import ImageCms

    ours = ImageCms.getOpenProfile(io.BytesIO(gamma.to_profile(gamma.UNIT, None, grey=False))).profile
    srgb = ImageCms.createProfile("sRGB")
    for name in ("red_colorant", "green_colorant", "blue_colorant"):
        np.testing.assert_allclose(getattr(ours, name), getattr(srgb, name), atol=5e-4)


@pytest.mark.parametrize(
    ("exponent", "chromaticity"), [(45_455, None), (45_000, gamma.SRGB_CHROMATICITY), (1, None), (0, [0] * 8)]
)
def test_srgb_and_nonsense_need_no_profile(exponent, chromaticity):
    assert gamma.to_profile(exponent, chromaticity, grey=False) is None


@pytest.mark.parametrize(
    ("pixels", "format", "message"),
    [
        *((picture(4, 4, 4), format, r"transparency.*\.png") for format in ("jpg", "bmp", "gif", "ppm")),
        *((picture(4, 4, 1, np.uint16), format, r"16-bit.*\.png.*--depth 8") for format in ("jpg", "webp")),
        (picture(4, 4), "pgm", "colour"),
        (picture(1, 20_000), "webp", "20000"),
        (picture(4, 4), "doc", "the formats are png"),
    ],
)
def test_nothing_is_dropped_to_fit_a_format(pixels, format, message):
    with pytest.raises(bkmref.Error, match=message):
        images.to_bytes(pixels, format)


def test_alpha_that_is_opaque_everywhere_is_no_transparency():
    pixels = picture(4, 4, 4)
    pixels[..., 3] = 255
    np.testing.assert_array_equal(images.read(images.to_bytes(pixels, "bmp")).pixels, pixels[..., :3])


def test_16_bits_scale_to_the_nearest_of_8():
    levels = np.arange(2**16, dtype=np.uint16)
    np.testing.assert_array_equal(
        images.to_8_bits(levels), np.round(levels / 257).astype(np.uint8), strict=True
    )


def test_png_bands_join_into_one_sound_stream_on_any_number_of_threads():
    pixels = np.concatenate([np.tile(picture(50, 60), (6, 9, 1)), np.zeros((300, 540, 3), np.uint8)])
    data = images.to_bytes(pixels, "png", threads=1)
    assert data == images.to_bytes(pixels, "png", threads=3)
    starts = [found.end() for found in re.finditer(b"IDAT", data)]
    stream = b"".join(data[start:][: int.from_bytes(data[start - 8 : start - 4])] for start in starts)
    assert len(starts) > 4 and len(zlib.decompress(stream)) == pixels.size + len(pixels)  # checks Adler-32
    np.testing.assert_array_equal(np.asarray(opened(data)), pixels)
