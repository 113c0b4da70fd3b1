import zlib

import pytest

import bkmref
from bkmref import container
from bkmref.container import Header

HEADER = Header("lossless", 300, 2, 3, 8)
START = b"\x89BKM\1\2\xac\2\2\3\x08"


def sealed(*pieces):
    data = b"".join(pieces) + b"Z"
    return data + zlib.crc32(data).to_bytes(4, "little")


def test_a_file_is_laid_out_as_chapter_2_says():
    data = container.write(HEADER, {"colour": b"abc", "icc": b"p", "exif": None, "xmp": b""})
    assert data == sealed(START, b"i\1p", b"C\3abc")
    file = container.read(data)
    assert (file.header, file.metadata, file.parts["colour"].start) == (HEADER, (b"p", None, None), 16)


def test_every_cut_and_every_flipped_bit_is_noticed():
    data = container.write(HEADER, {"colour": b"abc", "exif": b"de"})
    for length in range(len(data)):
        with pytest.raises(bkmref.TruncatedFileError, match=f"byte {length}"):
            container.read(data[:length])
    for bit in range(8 * len(data)):
        with pytest.raises(bkmref.Error):
            container.read((int.from_bytes(data) ^ 1 << bit).to_bytes(len(data)))


def test_an_unknown_optional_part_is_skipped():
    assert list(container.read(sealed(START, b"q\1?", b"C\1a", b"q\0")).parts) == ["colour"]


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (b"\x89PNG\r\n", bkmref.InvalidFileError, "not a BKM file"),
        (sealed(b"\x89BKM\2"), bkmref.UnsupportedError, "version 2"),
        (sealed(b"\x89BKM\1\3"), bkmref.UnsupportedError, "profile 3"),
        (sealed(START, b"Q\0C\1a"), bkmref.UnsupportedError, "part 'Q'"),
        (sealed(START[:6], b"\0\1\3\x08"), bkmref.InvalidFileError, r"width is 0.*byte 6, clause 2\.2"),
        (sealed(START[:6], b"\x81\0\1\3\x08"), bkmref.InvalidFileError, "needless zero"),
        (sealed(START[:9], b"\5\x08"), bkmref.InvalidFileError, "channels is 5"),
        (sealed(START[:10], b"\x0c"), bkmref.InvalidFileError, "depth is 12"),
        (sealed(START, b"1\0"), bkmref.InvalidFileError, "not a letter"),
        (sealed(START), bkmref.InvalidFileError, "no colour part"),
        (sealed(START, b"C\1aC\1a"), bkmref.InvalidFileError, "repeated or out of order"),
        (sealed(START, b"C\1ai\1p"), bkmref.InvalidFileError, "repeated or out of order"),
        (sealed(START, b"C\1aA\1a"), bkmref.InvalidFileError, "alpha part is present"),
        (sealed(START[:9], b"\4\x08C\1a"), bkmref.InvalidFileError, "alpha part is missing"),
        (sealed(START, b"C\1aH\3rgb"), bkmref.InvalidFileError, "hidden part needs alpha"),
        (sealed(START[:9], b"\4\x10C\1aA\1aH\3rgb"), bkmref.InvalidFileError, "6 bytes"),
        (sealed(START, b"S\1sC\1a"), bkmref.InvalidFileError, "no book"),
        (sealed(START, b"C\1a") + b"\0", bkmref.InvalidFileError, "goes on after"),
        (sealed(START, b"i\x81\x80\x80\x08"), bkmref.LimitError, "icc part"),
    ],
)
def test_each_fault_has_its_own_error(data, error, message):
    with pytest.raises(error, match=message):
        container.read(data)


def test_the_start_of_a_file_gives_its_header_and_metadata():
    file = container.read_start(START + b"x\2<>C")
    assert (file.header, file.metadata) == (HEADER, (None, None, b"<>"))
