"""The orientation in Exif and XMP. It is changed in place: rewriting Exif breaks makers' own notes."""

import re
import struct

PREFIX = b"Exif\0\0"  # JPEG and Pillow put this before the TIFF header
ORIENTATION = 0x0112
SHORT = 3
ENTRY_BYTES = 12


def orientation(exif: bytes | None) -> int:
    """1 to 8, where 1 is upright. Exif that is damaged counts as upright, as it does in viewers."""
    exif = (exif or b"").removeprefix(PREFIX)
    if not (found := _find(exif)):
        return 1
    order, entry, _ = found
    kind, _, value = struct.unpack_from(order + "HIH", exif, entry + 2)
    if kind != SHORT:  # some programs write a LONG
        (value,) = struct.unpack_from(order + "I", exif, entry + 8)
    return value if 1 <= value <= 8 else 1


def upright(exif: bytes | None) -> bytes | None:
    """Exif from its TIFF header on, for pixels that have been turned upright."""
    exif = (exif or b"").removeprefix(PREFIX)
    if orientation(exif) == 1 or not (found := _find(exif)):
        return exif or None
    order, entry, link = found
    changed = bytearray(exif)
    struct.pack_into(order + "HIHH", changed, entry + 2, SHORT, 1, 1, 0)
    changed[link : link + 4] = bytes(len(changed[link : link + 4]))  # the thumbnail has not been turned
    return bytes(changed)


def upright_xmp(xmp: bytes | None) -> bytes | None:
    return re.sub(rb"(tiff:Orientation\s*(?:=\s*[\"']|>)\s*)[2-8]", rb"\g<1>1", xmp) if xmp else None


def _find(exif: bytes) -> tuple[str, int, int] | None:
    """The byte order, and the places of the orientation's entry and of the link to the thumbnail."""
    order = "<" if exif.startswith(b"II") else ">"
    try:
        (start,) = struct.unpack_from(order + "I", exif, 4)
        (count,) = struct.unpack_from(order + "H", exif, start)
        link = start + 2 + count * ENTRY_BYTES
        for entry in range(start + 2, link, ENTRY_BYTES):
            if struct.unpack_from(order + "H10x", exif, entry) == (ORIENTATION,):
                return order, entry, link
    except struct.error:
        pass
    return None
