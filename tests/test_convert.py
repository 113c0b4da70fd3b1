"""People's files, to BKM and back."""

import numpy as np
import pytest
from files import icc_profile, lying, opened, phone_exif, saved
from support import picture

import bkmref
from bkmref import hidden, images
from bkmref.convert import decode_file, encode_file

Image = pytest.importorskip("PIL.Image")
ImageOps = pytest.importorskip("PIL.ImageOps")


def there_and_back(data, format="png", **settings):
    return decode_file(encode_file(data, **settings).data, format=format).data


@pytest.mark.parametrize("metadata", ["icc", "all"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_phone_photo_is_upright_in_every_format(orientation, metadata):
    pixels = picture(24, 40)
    photo = saved(lying(pixels, orientation), "JPEG", exif=phone_exif(orientation), quality=95)
    encoded = encode_file(photo, metadata=metadata, quality=90).data
    for format in ("png", "jpg", "tif", "webp", "bmp", "ppm"):
        shown = ImageOps.exif_transpose(opened(decode_file(encoded, format=format).data))
        assert bkmref.psnr(np.asarray(shown), pixels) > 28


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("format", ["png", "jpg", "tif"])
def test_the_colour_profile_is_kept(format, channels):
    profile = icc_profile(grey=channels == 1)
    photo = saved(picture(16, 16, channels), "JPEG", icc_profile=profile)
    assert opened(there_and_back(photo, format)).info["icc_profile"] == profile
    assert "icc_profile" not in opened(there_and_back(photo, format, metadata="none")).info


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("profile", ["layered", "classic"])
def test_the_position_is_dropped_unless_all_metadata_is_asked_for(profile, format):
    photo = images.to_bytes(images.Picture(picture(16, 16), None, phone_exif(), b"<GPS/>"), format)
    assert bkmref.info(encode_file(photo, profile=profile).data).parts.keys() == {"colour"}
    kept = opened(there_and_back(photo, profile=profile, metadata="all"))
    assert (kept.getexif().get_ifd(0x8825)[2], kept.info["xmp"]) == ((51, 28, 40), b"<GPS/>")


@pytest.mark.parametrize("format", ["png", "tif", "pam"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_16_bit_master_is_exact_if_lossless_and_otherwise_still_16_bits(channels, format):
    pixels = picture(20, 20, channels, np.uint16)
    master = images.to_bytes(pixels, format)
    assert there_and_back(master, format, lossless=True) == master
    assert bkmref.psnr(images.read(there_and_back(master, format)).pixels, pixels) > 30


def test_a_converted_picture_never_passes_as_lossless():
    data = saved(Image.fromarray(picture(16, 16)).convert("CMYK"), "TIFF")
    assert bkmref.psnr(images.read(there_and_back(data)).pixels, picture(16, 16)) > 30
    with pytest.raises(bkmref.Error, match=r"exactly.*CMYK"):
        encode_file(data, lossless=True)


@pytest.mark.parametrize(
    "settings", [{"quality": 30}, {"quality": 75}, {"profile": "classic", "clusters": 8}], ids=str
)
def test_a_cut_out_has_exact_alpha_and_no_dark_fringe(settings):
    y, x = np.mgrid[:96, :96]
    distance = np.hypot(y - 47, x - 45)
    alpha = (255 * (40 - distance).clip(0, 1)).astype(np.uint8)
    pixels = np.dstack([np.uint8([250, 220, 90]) * (alpha > 0)[..., None], alpha])  # cleared to black
    pixels[0, :9, :3] = 99  # all but a few
    back = images.read(there_and_back(saved(pixels), **settings)).pixels
    np.testing.assert_array_equal(back[..., 3], alpha)
    rim = (alpha > 0) & (distance > 38)
    assert np.abs(back[rim].astype(int) - pixels[rim]).max() <= 8


def as_pillow_shows(image):
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        return np.dstack([np.asarray(image) >> 8] * 3).astype(np.uint8)
    return np.asarray(image.convert("RGBA"))[..., :3]


def test_real_files_look_the_same_or_name_their_fault(data):
    faults = {"animated": "--frame", "multipage": "--frame", "float32": "floating-point", "cmyk.tiff": "CMYK"}
    faults["x"] = "damaged|not a picture"  # PngSuite's corrupt files
    paths = images.find(data / "formats")
    assert len(paths) > 200
    for path in paths:
        content = path.read_bytes()
        if fault := next((text for start, text in faults.items() if path.name.startswith(start)), None):
            with pytest.raises(bkmref.Error, match=f"^[^\n]*({fault})[^\n]*$"):
                encode_file(content)
            continue
        source = images.read(content)
        back = images.read(there_and_back(content, "pam", quality=95, measure=False))
        assert bkmref.psnr(back.pixels, hidden.tidied(source.pixels, {})) > 35, path
        shown = as_pillow_shows(opened(content))
        ours = np.atleast_3d(images.to_8_bits(source.pixels))
        assert np.abs(ours[..., : 1 if ours.shape[2] < 3 else 3].astype(int) - shown).max() <= 1, path


def test_real_png_and_tiff_files_are_read_as_libpng_and_libtiff_read_them(data):
    imagecodecs = pytest.importorskip("imagecodecs")
    suite, tiffs = (data / "formats" / name for name in ("pngsuite", "tiff"))
    for path in [*suite.glob("[!x]*.png"), *tiffs.glob("*16*")]:
        decode = imagecodecs.png_decode if path.suffix == ".png" else imagecodecs.tiff_decode
        back = there_and_back(path.read_bytes(), lossless=True)
        np.testing.assert_array_equal(
            imagecodecs.png_decode(back), decode(path.read_bytes()), str(path), strict=True
        )
