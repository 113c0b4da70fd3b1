import io
import pickle

import numpy as np
import pytest
from files import icc_profile, lying, opened, phone_exif, saved
from support import picture

import bkmref
from bkmref import codec, images

Image = pytest.importorskip("PIL.Image")
ImageOps = pytest.importorskip("PIL.ImageOps")
pytest.importorskip("bkmref.pillow_plugin")
same = np.testing.assert_array_equal


@pytest.mark.parametrize(("channels", "dtype"), [*((n, np.uint8) for n in (1, 2, 3, 4)), (1, np.uint16)])
def test_save_and_open_match_the_library(folder, channels, dtype):
    pixels = picture(30, 41, channels, dtype)
    original = Image.fromarray(pixels)
    original.save("a.bkm", quality=60)
    data = (folder / "a.bkm").read_bytes()
    assert data == bkmref.encode(pixels, quality=60)
    with Image.open("a.bkm") as image:
        assert (image.format, image.mode, image.size) == ("BKM", original.mode, (41, 30))
        same(np.asarray(image), bkmref.decode(data), strict=True)
        assert image.fp is None
        assert image.tobytes() == Image.fromarray(bkmref.decode(data)).tobytes()


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_an_opened_image_can_be_drawn_on_copied_and_pickled(channels):
    pixels = picture(9, 9, channels)
    image = opened(bkmref.encode(pixels, lossless=True))
    pixels[0, 0], image.load()[0, 0] = 7, (7,) * channels
    for copy in (image, image.copy(), pickle.loads(pickle.dumps(image)), opened(saved(image))):
        same(np.asarray(copy), pixels)
    assert image.convert("RGBA").getchannel("A").getextrema() == (255, 255) or channels == 4


def test_16_bit_colour_is_scaled():
    pixels = picture(9, 9, 3, np.uint16)
    same(np.asarray(opened(bkmref.encode(pixels, lossless=True))), images.to_8_bits(pixels))


@pytest.mark.parametrize("mode", ["1", "P", "PA", "CMYK", "YCbCr", "HSV", "RGBX", "RGBa", "I;16B", "I"])
def test_other_modes_are_saved_as_they_look(mode):
    source = Image.fromarray(picture(20, 20, 1 if mode.startswith("I") else 3))
    image = source.convert("RGBA").convert(mode) if mode in ("PA", "RGBa") else source.convert(mode)
    back = opened(saved(image, "BKM", quality=100))
    assert bkmref.psnr(*(np.asarray(each.convert("RGBA")) for each in (image, back))) > 40


def test_a_conversion_never_passes_as_lossless_and_floats_are_refused():
    with pytest.raises(OSError, match="CMYK"):
        saved(Image.new("CMYK", (4, 4)), "BKM", lossless=True)
    with pytest.raises(OSError, match="floating-point"):
        saved(Image.new("F", (4, 4)), "BKM")
    with pytest.raises(ValueError, match="quality"):
        saved(picture(4, 4), "BKM", quality=101)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "BKM"])
def test_16_bit_colour_that_pillow_has_cut_never_passes_as_lossless(folder, format):
    pixels = picture(9, 9, 3, np.uint16)
    data = bkmref.encode(pixels, lossless=True) if format == "BKM" else images.to_bytes(pixels, format)
    (folder / "master").write_bytes(data)
    with Image.open("master") as image:
        with pytest.raises(OSError, match="16-bit"):
            saved(image, "BKM", lossless=True)
        assert saved(image.copy(), "BKM", lossless=True)  # which is an 8-bit image in its own right


def test_the_profile_is_kept_and_exif_only_when_it_is_passed():
    photo = opened(saved(picture(16, 16), "JPEG", icc_profile=icc_profile(), exif=phone_exif()))
    assert opened(saved(photo, "BKM")).info == {"icc_profile": icc_profile()}
    for exif in (photo.info["exif"], photo.getexif()):
        back = opened(saved(photo, "BKM", exif=exif, xmp="<x/>", icc_profile=None))
        assert back.getexif().get_ifd(0x8825)[1] == "N"
        assert back.info.keys() == {"exif", "xmp"}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright_once(orientation):
    pixels = picture(10, 14)
    photo = opened(saved(lying(pixels, orientation), exif=phone_exif(orientation)))
    for image in (photo, ImageOps.exif_transpose(photo)):
        for settings in ({}, {"exif": image.getexif()}):
            back = opened(saved(image, "BKM", lossless=True, **settings))
            same(np.asarray(ImageOps.exif_transpose(back)), pixels)
            assert back.size == (14, 10)


def test_opening_reads_only_the_header_and_metadata():
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    file = io.BytesIO(bkmref.encode(noise, lossless=True, icc_profile=bytes(3000)))
    assert Image.open(file).info["icc_profile"] == bytes(3000)
    assert file.tell() <= 4096


def test_draft_and_thumbnail_decode_a_reduced_picture(monkeypatch):
    pixels = picture(203, 301)
    data = bkmref.encode(pixels, quality=90)
    image = opened(data)
    assert image.draft("RGB", (70, 50)) == ("RGB", (0, 0, 75.25, 50.75))
    assert image.draft("RGB", (10, 10)) is None
    same(np.asarray(image), bkmref.decode(data, reduce=4))

    reductions, decode = [], codec.decode_pixels
    monkeypatch.setattr(codec, "decode_pixels", lambda *a, **k: reductions.append(a[2]) or decode(*a, **k))
    small, expected = opened(data), Image.fromarray(pixels)
    small.thumbnail((24, 24))
    expected.thumbnail((24, 24))
    assert reductions == [4]
    assert bkmref.psnr(np.asarray(small), np.asarray(expected)) > 35


def test_a_damaged_file_raises_what_pillows_users_catch():
    data = bkmref.encode(picture(20, 20), lossless=True)
    opened(data).verify()
    for action in (lambda: opened(data[:8]), opened(data[:-9]).load, opened(data[:-4] + b"????").verify):
        with pytest.raises(OSError) as raised:
            action()
        assert isinstance(raised.value, bkmref.Error)
