"""Importing this module lets Pillow's `Image.open` and `Image.save` handle .bkm files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from PIL import ExifTags, Image, ImageFile

from bkmref import codec, container, exif, hidden
from bkmref.arguments import Pixels
from bkmref.errors import Error, TruncatedFileError
from bkmref.images import pillow_pixels, to_8_bits

MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
SETTINGS = ("quality", "effort", "tune", "max_bytes", "min_psnr", "lossless", "book", "threads")
FIRST_READ = 256  # bytes: enough for any header without metadata
PNG_DEPTH = 24  # the byte of a PNG file that has it
NO_LIMIT = 2**63  # inside Pillow, Image.MAX_IMAGE_PIXELS is the limit


class PluginError(Error, OSError):
    """Programs that use Pillow expect an OSError from a file that cannot be read or written."""


class BkmImageFile(ImageFile.ImageFile):
    format = "BKM"
    format_description = "Block k-means image"

    _reduce = 1

    def _open(self) -> None:
        with _as_os_errors():
            file = self._read_start()
        header = file.header
        self._size, self.depth = (header.width, header.height), header.depth
        # Pillow has no mode for 16-bit colour, so that is scaled to 8 bits, as it is from a PNG.
        self._mode = "I;16" if (header.channels, header.depth) == (1, 16) else MODES[header.channels]
        icc_profile, own_exif, xmp = file.metadata
        own_exif = exif.upright(own_exif)
        found = {
            "icc_profile": icc_profile,
            "exif": own_exif and exif.PREFIX + own_exif,
            "xmp": exif.upright_xmp(xmp),
        }
        self.info.update({key: value for key, value in found.items() if value})
        self.tile = [ImageFile._Tile("bkm", (0, 0, *self.size), 0, None)]

    def draft(
        self, mode: str | None, size: tuple[int, int] | None
    ) -> tuple[str, tuple[int, int, float, float]] | None:
        """Chooses the greatest reduction that leaves the picture at least `size`."""
        if not self.tile or self._reduce > 1 or not size:
            return None
        width, height = self.size
        most = min(width // max(size[0], 1), height // max(size[1], 1))
        self._reduce = 1 << max(most.bit_length() - 1, 0)
        self._size = -(-width // self._reduce), -(-height // self._reduce)
        return self.mode, (0, 0, width / self._reduce, height / self._reduce)

    def load(self) -> Any:
        if self.tile:
            with _as_os_errors():
                pixels = codec.decode_pixels(
                    self._read_all(), None, self._reduce, NO_LIMIT, None, padded=True
                )
            pixels = pixels if self.mode == "I;16" else to_8_bits(pixels)
            # The image may share the array's memory, but nothing else does, so it may be written to.
            self.im = (
                _map_rgb(pixels)
                if self.mode == "RGB" and pixels.shape[2] == 4
                else Image.fromarray(pixels).im
            )
            self.readonly, self.tile = 0, []
            super().verify()  # closes the file, if Pillow opened it
        return Image.Image.load(self)

    def verify(self) -> None:
        """Checks the checksum and the layout of the parts."""
        with _as_os_errors():
            container.read(self._read_all())
        super().verify()

    def _read_start(self) -> container.File:
        assert self.fp
        data = self.fp.read(FIRST_READ)
        while True:
            try:
                return container.read_start(data)
            except TruncatedFileError:
                if not (more := self.fp.read(len(data))):
                    raise
                data += more

    def _read_all(self) -> bytes:
        if self.fp is None:
            raise ValueError("Operation on closed image")
        self.fp.seek(0)
        return self.fp.read()


def _map_rgb(pixels: Pixels) -> Any:
    """Pillow stores RGB in four bytes a pixel. Its own copy would take longer than decoding does."""
    height, width, _ = pixels.shape
    return Image.core.map_buffer(pixels, (width, height), "raw", 0, ("RGB", 0, 1))  # type: ignore[attr-defined]


def _save(image: Image.Image, file: IO[bytes], filename: str | bytes) -> None:
    """As with Pillow's PNG writer, the colour profile is kept, and Exif and XMP only when they are passed."""
    given = image.encoderinfo
    settings = {name: given[name] for name in SETTINGS if given.get(name) is not None}
    own_exif, xmp = given.get("exif"), given.get("xmp")
    own_exif = own_exif.tobytes() if isinstance(own_exif, Image.Exif) else own_exif
    orientation = (
        exif.orientation(own_exif) if exif.orientation(own_exif) > 1 else pillow_pixels.orientation(image)
    )
    with _as_os_errors():
        picture = pillow_pixels.to_picture(image, given.get("icc_profile", image.info.get("icc_profile")))
        if settings.get("lossless"):
            picture.check_exact()
            if image.mode in MODES.values() and _depth_in_file(image) > 8:
                raise Error("Pillow holds only 8 bits of this 16-bit file; bkmref.images.read keeps them all")
        data = codec.encode(
            pillow_pixels.turned(hidden.tidied(picture.pixels, settings), orientation),
            icc_profile=picture.icc_profile,
            exif=exif.upright(own_exif),
            xmp=exif.upright_xmp(xmp.encode() if isinstance(xmp, str) else xmp),
            max_pixels=given.get("max_pixels", container.MAX_PIXELS),
            **settings,
        )
    file.write(data)


def _depth_in_file(image: Any) -> int:
    """The bits in a sample of the file that an image was opened from, as far as that can still be told."""
    if image.format == "PNG" and os.path.isfile(image.filename):
        with open(image.filename, "rb") as file:
            return int.from_bytes(file.read(PNG_DEPTH + 1)[PNG_DEPTH:])
    if image.format == "TIFF":
        return max(image.tag_v2.get(ExifTags.Base.BitsPerSample, [1]))
    return image.depth if isinstance(image, BkmImageFile) else 8


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except Error as error:
        if isinstance(error, ValueError):  # a wrong setting, for which Pillow's own writers raise that too
            raise
        raise PluginError(str(error)) from error


Image.register_open(BkmImageFile.format, BkmImageFile, lambda start: start.startswith(container.SIGNATURE))
Image.register_save(BkmImageFile.format, _save)
Image.register_extension(BkmImageFile.format, ".bkm")
Image.register_mime(BkmImageFile.format, "image/x-bkm")
