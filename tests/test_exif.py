import struct

import pytest

from bkmref import exif


def block(order, kind, value):
    """A directory of two entries, a link to a thumbnail, and a maker's note."""
    start = {"<": b"II*\0", ">": b"MM\0*"}[order] + struct.pack(order + "IHHHI4s", 8, 2, 0x010F, 2, 4, b"abc")
    packed = struct.pack(order + ("H2x" if kind == 3 else "I"), value)
    return start + struct.pack(order + "HHI4sI", 0x0112, kind, 1, packed, 99) + b"note"


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", [3, 4])
def test_only_the_orientation_and_the_thumbnail_change(order, kind):
    turned = exif.PREFIX + block(order, kind, 6)
    assert exif.orientation(turned) == 6
    assert exif.upright(turned) == block(order, 3, 1)[:-8] + b"\0\0\0\0note"


def test_damaged_or_upright_exif_is_left_alone():
    whole = block("<", 3, 6)
    for data in [*(whole[:length] for length in range(1, 34)), block("<", 3, 1), block("<", 3, 9)]:
        assert (exif.orientation(data), exif.upright(data)) == (1, data)


def test_xmp_is_made_upright_in_both_of_its_spellings():
    xmp = b'<a tiff:Orientation="%d"><tiff:Orientation>%d</tiff:Orientation>'
    assert exif.upright_xmp(xmp % (6, 8)) == xmp % (1, 1)
