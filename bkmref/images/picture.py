"""A picture as it is read from a file."""

from dataclasses import dataclass

from bkmref.arguments import Pixels
from bkmref.errors import Error

FLOATING_POINT = "it has floating-point samples; BKM holds whole numbers of 8 or 16 bits, so scale them first"


class PictureError(Error):
    """A file is no picture, is damaged, or holds something that BKM cannot store."""


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright `pixels`, as `bkmref.encode` takes them, and their metadata.

    `exif` starts at its TIFF header. `loss` says what reading gave up, where the pixels only look like
    the file's and could not bring its samples back.
    """

    pixels: Pixels
    icc_profile: bytes | None = None
    exif: bytes | None = None
    xmp: bytes | None = None
    loss: str | None = None

    def check_exact(self) -> None:
        """Refuses to let a converted picture pass for a lossless copy."""
        if self.loss:
            raise PictureError(f"it cannot be kept exactly, because {self.loss}")


def check_frame(frame: int | None, count: int) -> int:
    """The frame to read from a file that has `count`."""
    if frame is None and count > 1:
        raise PictureError(
            f"it has {count} frames or pages; --frame, where offered, picks one from 0 to {count - 1}"
        )
    if not 0 <= (frame or 0) < count:
        raise PictureError(f"there is no frame {frame}; the frames are 0 to {count - 1}")
    return frame or 0
