import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from files import icc_profile, lying, opened, phone_exif, saved
from support import picture

import bkmref
from bkmref import exif, images

Image = pytest.importorskip("PIL.Image")
same = np.testing.assert_array_equal


def with_chunk(png, name, body):
    chunk = struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
    return png[:33] + chunk + png[33:]


def black_ink_is_red_profile():
    """A CMYK profile of one table with two steps a side: no ink is white, and any black ink is red."""
    white, red = (255, 128, 128), (138, 209, 198)  # in 8-bit Lab
    table = b"".join(bytes(red if corner & 1 else white) for corner in range(16))
    unit = struct.pack(">9i", *(np.eye(3, dtype=int).ravel() << 16))
    lut = b"mft1\0\0\0\0\4\3\2\0" + unit + bytes(range(256)) * 4 + table + bytes(range(256)) * 3
    header = bytearray(icc_profile()[:128])
    header[:4], header[12:24] = struct.pack(">I", 144 + len(lut)), b"prtrCMYKLab "
    return bytes(header) + struct.pack(">I4sII", 1, b"A2B0", 144, len(lut)) + lut


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_every_orientation_is_read_upright(format, orientation):
    pixels = picture(24, 40)
    read = images.read(saved(lying(pixels, orientation), format, exif=phone_exif(orientation), quality=95))
    assert bkmref.psnr(read.pixels, pixels) > 28
    assert exif.orientation(read.exif) == 1
    assert read.exif.startswith((b"II", b"MM")) and b"Maker" in read.exif


def test_damaged_exif_does_not_spoil_the_picture():
    assert images.read(saved(picture(8, 9), "PNG", exif=b"Exif\0\0nonsense")).pixels.shape == (8, 9, 3)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bit_png_is_read_in_full(channels):
    pixels = picture(9, 11, channels, np.uint16)
    read = images.read(images.to_bytes(pixels, "png"))
    same(read.pixels, pixels, strict=True)
    assert not read.loss


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("planar", [False, True])
def test_16_bit_tiff_is_exact_or_says_that_it_is_not(planar, byteorder, compression):
    imagecodecs = pytest.importorskip("imagecodecs")
    pytest.importorskip("PIL", "13.1" if planar and not compression else None)  # an older one is refused
    pixels = picture(9, 11, 3, np.uint16)
    layout = {"planarconfig": "separate" if planar else "contig", "photometric": "rgb"}
    stored = (np.moveaxis(pixels, 2, 0) if planar else pixels).copy()  # libtiff swaps bytes in place
    read = images.read(
        bytes(imagecodecs.tiff_encode(stored, byteorder=byteorder, compression=compression, **layout))
    )
    assert bool(read.loss) == bool(planar and compression)
    same(read.pixels, (pixels >> 8).astype(np.uint8) if read.loss else pixels, strict=True)


@pytest.mark.parametrize(
    ("encoder", "settings"), [("jpeg2k_encode", {}), ("avif_encode", {"bitspersample": 12, "level": 100})]
)
def test_deep_colour_that_pillow_cuts_is_scaled_and_marked(encoder, settings):
    encode = getattr(pytest.importorskip("imagecodecs"), encoder)
    pixels = picture(32, 32, 3, np.uint16)
    read = images.read(bytes(encode(pixels >> 16 - settings.get("bitspersample", 16), **settings)))
    assert "8 bits" in read.loss
    assert bkmref.psnr(read.pixels, images.to_8_bits(pixels)) > 40
    assert not images.read(bytes(encode(picture(32, 32)))).loss


def test_tiff_layouts_that_lose_samples_are_marked():
    assert "extra channels" in images.read(saved(Image.new("RGBX", (4, 4)), "TIFF")).loss
    straight = saved(picture(4, 4, 4), "TIFF")
    premultiplied = straight.replace(struct.pack("<HHII", 338, 3, 1, 2), struct.pack("<HHII", 338, 3, 1, 1))
    assert "alpha" in images.read(premultiplied).loss
    assert not images.read(straight).loss


def test_16_bit_tiff_whose_zero_is_white_is_inverted():
    pixels = picture(4, 4, 1, np.uint16)
    data = saved(pixels, "TIFF").replace(
        struct.pack("<HHII", 262, 3, 1, 1), struct.pack("<HHII", 262, 3, 1, 0)
    )
    same(images.read(data).pixels, 65535 - pixels)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_colour_key_becomes_alpha(channels, dtype):
    pixels = np.array([[[5] * channels, [6] * channels]], dtype).squeeze(axis=2 if channels == 1 else ())
    read = images.read(with_chunk(images.to_bytes(pixels, "png"), b"tRNS", b"\0\5" * channels))
    assert read.pixels.tolist() == [[[5] * channels + [0], [6] * channels + [np.iinfo(dtype).max]]]


@pytest.mark.parametrize(("format", "transparency", "alpha"), [("PNG", b"\x40", 64), ("GIF", 0, 0)])
def test_a_palette_keeps_its_colours_and_transparency(format, transparency, alpha):
    image = Image.frombytes("P", (2, 1), b"\0\1")
    image.putpalette([10, 20, 30, 200, 100, 0])
    assert images.read(saved(image, format)).pixels.tolist() == [[[10, 20, 30], [200, 100, 0]]]
    read = images.read(saved(image, format, transparency=transparency))
    assert read.pixels.tolist() == [[[10, 20, 30, alpha], [200, 100, 0, 255]]]


def test_one_bit_interlaced_and_progressive_files_look_as_plain_ones():
    assert images.read(saved(np.array([[True, False]]))).pixels.tolist() == [[255, 0]]
    pixels = picture(32, 32)
    for format, setting in (("JPEG", "progressive"), ("GIF", "interlace")):
        same(*(images.read(saved(pixels, format, **{setting: on})).pixels for on in (False, True)))


@pytest.mark.parametrize(
    ("profile", "expected"),
    [(None, (0, 0, 0)), (b"broken", (0, 0, 0)), (black_ink_is_red_profile(), (255, 0, 0))],
    ids=["none", "broken", "applied"],
)
def test_a_cmyk_profile_is_applied_and_not_attached(profile, expected):
    read = images.read(saved(Image.new("CMYK", (8, 8), (0, 0, 0, 255)), "JPEG", icc_profile=profile))
    assert np.abs(read.pixels - np.array(expected)).max() < 12
    assert read.icc_profile is None and "CMYK" in read.loss


@pytest.mark.parametrize("format", ["GIF", "PNG", "TIFF", "WEBP"])
def test_frames_must_be_chosen(format):
    first, *rest = (Image.new("RGB", (4, 4), (level,) * 3) for level in (0, 100, 200))
    data = saved(first, format, save_all=True, append_images=rest, lossless=True)
    with pytest.raises(bkmref.Error, match=r"3 frames.*--frame"):
        images.read(data)
    with pytest.raises(bkmref.Error, match="no frame 3"):
        images.read(data, frame=3)
    assert [images.read(data, frame=frame).pixels[0, 0, 0] for frame in range(3)] == [0, 100, 200]


@pytest.mark.parametrize("format", ["MPO", "TIFF"])
def test_embedded_previews_are_not_frames(format):
    main, preview = Image.new("RGB", (16, 8)), Image.new("RGB", (4, 2))
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    data = saved(main, format, save_all=True, append_images=[preview])
    assert opened(data).n_frames == 2
    assert images.read(data).pixels.shape == (8, 16, 3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: saved(np.zeros((2, 2), np.float32), "TIFF"), "floating-point"),
        (lambda: saved(np.int32([[-5, 70000]]), "TIFF"), "-5 to 70000"),
        (lambda: saved(picture(4, 4), "TIFF", tiffinfo={254: 1}), "raw file"),
        (lambda: saved(picture(4, 4), "EPS"), "PostScript"),
        (lambda: b"\0\0\0\x18ftypheic" + bytes(20), "HEIF"),
        (lambda: b"Dear reader", "not a picture"),
    ],
)
def test_what_cannot_be_stored_names_the_cause(make, message):
    with pytest.raises(bkmref.Error, match=message):
        images.read(make())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "TIFF", "WEBP", "BMP"])
def test_a_cut_file_is_an_error(format):
    data = saved(picture(40, 40), format)
    for length in range(1, len(data) - 20, len(data) // 30):
        with pytest.raises(bkmref.Error):
            images.read(data[:length])


def test_a_wrong_checksum_on_png_pixels_is_an_error():
    data = bytearray(saved(picture(8, 8)))
    data[-13] ^= 1
    with pytest.raises(bkmref.Error, match="checksum"):
        images.read(bytes(data))


@pytest.mark.filterwarnings("error")
def test_our_size_limit_stands_in_for_pillows_and_leaves_it_as_it_was(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    data = saved(picture(20, 20), "TIFF")
    with ThreadPoolExecutor(4) as pool:
        assert {read.pixels.shape for read in pool.map(images.read, [data] * 40)} == {(20, 20, 3)}
    for limit in (399, 50):
        with pytest.raises(bkmref.LimitError, match="--max-pixels"):
            images.read(data, max_pixels=limit)
    assert Image.MAX_IMAGE_PIXELS == 10
