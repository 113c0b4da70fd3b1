"""What TIFF needs beyond Pillow: its many layouts told apart, and writing at any depth."""

import io
import struct
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from bkmref.arguments import Pixels
from bkmref.errors import LimitError
from bkmref.exif import PREFIX
from bkmref.images.picture import FLOATING_POINT, Picture, PictureError

REDUCED = 1  # a bit of NewSubfileType
SEPARATE_PLANES = 2  # PlanarConfiguration
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, CMYK = 0, 1, 2, 5  # PhotometricInterpretation
UNNAMED, PREMULTIPLIED_ALPHA, ALPHA = 0, 1, 2  # ExtraSamples
FLOAT = 3  # SampleFormat
STRIP_BYTES = 2**20

# The tags that are about the picture, and not about how this file stores it.
DESCRIPTIVE = (
    *(Tag.ImageDescription, Tag.Make, Tag.Model, Tag.Software, Tag.DateTime, Tag.Artist, Tag.Copyright),
    *(Tag.DocumentName, Tag.XResolution, Tag.YResolution, Tag.ResolutionUnit),
)


def pages(file: Any, data: bytes) -> list[int]:
    """The frames that are pages, and not smaller copies of one."""
    found = []
    for index in range(file.n_frames):
        file.seek(index)
        if not file.tag_v2.get(Tag.NewSubfileType, 0) & REDUCED:
            found.append(index)
    if not found or Tag.DNGVersion in file.tag_v2 or data[8:10] == b"CR":
        raise PictureError(
            "it is a camera's raw file, of which Pillow reads only a preview; develop it first"
        )
    return found


def hides_low_bytes(file: Any) -> bool:
    """Pillow unpacks separate planes in its own way, whatever byte order it is told."""
    deep = max(file.tag_v2.get(Tag.BitsPerSample, (1,))) > 8 and len(file.getbands()) > 1
    if not deep or file.tag_v2.get(Tag.PlanarConfiguration) != SEPARATE_PLANES:
        return False
    if ";16" not in file.tile[0].args[0]:
        raise PictureError("this release of Pillow misreads 16-bit TIFF in separate planes; upgrade it")
    return file.tile[0].codec_name == "libtiff"


def loss(file: Any) -> str | None:
    if PREMULTIPLIED_ALPHA in file.tag_v2.get(Tag.ExtraSamples, ()):
        return "its colours are divided by their alpha"
    if file.tag_v2.get(Tag.SamplesPerPixel, 1) > len(file.getbands()):
        return "Pillow leaves out its extra channels"
    if file.mode == "P" and any(level % 257 and level % 256 for level in file.tag_v2[Tag.ColorMap]):
        return "Pillow reads only 8 bits of its palette"
    return None


def deep_grey(file: Any, pixels: Pixels) -> Pixels:
    """Pillow neither stretches 12-bit grey nor inverts 16-bit grey whose zero is white."""
    if file.tag_v2[Tag.BitsPerSample] == (12,):
        return pixels << 4 | pixels >> 8
    return ~pixels if file.tag_v2.get(Tag.PhotometricInterpretation) == WHITE_IS_ZERO else pixels


def exif(file: Any) -> bytes | None:
    """A TIFF's Exif is mixed in with its other tags."""
    try:
        tags = _descriptive(file.getexif())
        return tags.tobytes() if tags else None
    except (SyntaxError, ValueError, TypeError, struct.error):  # damaged tags do not spoil the pixels
        return None


def why_unknown(data: bytes) -> str:
    """Why Pillow does not open a file that starts like a TIFF."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    try:
        tags, stream = ImageFileDirectory_v2(data[: 16 if b"+" in data[2:4] else 8]), io.BytesIO(data)
        stream.seek(tags.next)
        tags.load(stream)
        bits, cmyk = tags[Tag.BitsPerSample], tags.get(Tag.PhotometricInterpretation) == CMYK
        if FLOAT in tags.get(Tag.SampleFormat, ()):
            return FLOATING_POINT
    except (SyntaxError, ValueError, KeyError, OverflowError, struct.error):
        return "damaged picture: its TIFF directory is cut short or malformed"
    samples = tags.get(Tag.SamplesPerPixel, 1)
    return f"Pillow cannot read this kind of TIFF ({'CMYK, ' * cmyk}{samples} samples of {bits[0]} bits)"


def write(picture: Picture) -> bytes:
    """An uncompressed TIFF. Pillow lays out the tags, but cannot write 16-bit colour itself."""
    height, width, channels = picture.pixels.shape
    if picture.pixels.nbytes > 2**32 - 2**26:
        raise LimitError("a TIFF file holds at most 4 GB; use .png or .pam")
    given = Image.Exif()
    given.load(picture.exif or b"")
    tags = _descriptive(given)
    row_bytes = picture.pixels[0].nbytes
    rows = max(1, STRIP_BYTES // row_bytes)
    tops = range(0, height, rows)
    layout = {
        Tag.ImageWidth: width,
        Tag.ImageLength: height,
        Tag.BitsPerSample: (8 * picture.pixels.itemsize,) * channels,
        Tag.Compression: 1,
        Tag.PhotometricInterpretation: RGB if channels > 2 else BLACK_IS_ZERO,
        Tag.SamplesPerPixel: channels,
        Tag.RowsPerStrip: rows,
        Tag.StripOffsets: tuple(top * row_bytes for top in tops),  # Pillow adds the size of the tags
        Tag.StripByteCounts: tuple(min(rows, height - top) * row_bytes for top in tops),
        Tag.ExtraSamples: None if channels % 2 else ALPHA,
        Tag.InterColorProfile: picture.icc_profile,
        Tag.XMLPacket: picture.xmp,
    }
    tags.update({tag: value for tag, value in layout.items() if value})
    samples = np.ascontiguousarray(picture.pixels, picture.pixels.dtype.newbyteorder("<"))
    return b"".join([tags.tobytes().removeprefix(PREFIX), samples.data])


def _descriptive(source: Image.Exif) -> Image.Exif:
    tags = Image.Exif()
    tags.endian = "<"
    tags.update({tag: source[tag] for tag in DESCRIPTIVE if tag in source})
    for directory in (IFD.Exif, IFD.GPSInfo):
        if entries := source.get_ifd(directory):
            tags[directory] = {tag: value for tag, value in entries.items() if tag != IFD.Interop}
    return tags
