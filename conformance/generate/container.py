"""Chapters 1 and 2. Every profile gets these files, so that a decoder of only one meets them all."""

from collections.abc import Iterator
from dataclasses import replace

from bkmref.classic.layout import Settings
from bkmref.container import MAX_METADATA, MAX_SIDE, PROFILES, SIGNATURE, Header
from bkmref.fields import varint
from bkmref.layered.book import STANDARD, standard_book
from bkmref.lossless import syntax as lossless_syntax
from bkmref.lossless.constants import STORED
from bkmref.lossless.syntax import Layout
from conformance.generate.cases import Case, sealed, spliced, valid
from conformance.generate.dice import Dice
from conformance.generate.streams import classic, layered, lossless

WIDTH, HEIGHT = 6, 5


def cases() -> Iterator[Case]:
    for profile in PROFILES:
        yield from _formats(profile)
        for name, kind, clauses, about, data in _framings(profile):
            yield Case(name, profile, kind, clauses, about, data)


def _colour(header: Header) -> bytes:
    dice = Dice(f"container {header}")
    if header.profile == "classic":
        return classic.part(dice, header, Settings("cm", block=3, clusters=2, mean_clusters=2))
    if header.profile == "lossless":
        return lossless.part(dice, header, Layout(header.colours, WIDTH, HEIGHT), [STORED])
    book = standard_book(STANDARD)
    tokens = layered.tokens(dice, header, book, 0, [1], layered.SMALL)
    return layered.parts(book, layered.parameters(dice, header, 1), [tokens], 1)["colour"]


def _alpha(header: Header) -> bytes:
    """With 0 and with values that are 0 in one byte only."""
    values = Dice("alpha").picks([0, 0, 1, 1 << header.depth - 8, 2**header.depth - 1], HEIGHT, WIDTH)
    tile = lossless_syntax.write_plain_tile(STORED, values.astype(header.dtype))
    return lossless_syntax.write_part(Layout(1, WIDTH, HEIGHT), [tile])


def _part(tag: bytes, body: bytes) -> bytes:
    return tag + varint(len(body)) + body


def _formats(profile: str) -> Iterator[Case]:
    for channels, name in enumerate(("grey", "grey-alpha", "rgb", "rgb-alpha"), 1):
        for depth in 8, 16:
            header = Header(profile, WIDTH, HEIGHT, channels, depth)
            parts = {"colour": _colour(header), "alpha": _alpha(header) if header.has_alpha else b""}
            about = f"channels is {channels}, and depth is {depth}"
            yield valid(f"format-{name}-{depth}", "1.1 2.1 2.2 2.4 2.5", about, header, parts)
            if (channels, depth) in ((2, 16), (4, 8), (4, 16)):
                parts["hidden"] = Dice("hidden").data(header.colours * depth // 8)
                yield valid(
                    f"hidden-{name}-{depth}", "2.7", "a colour for the pixels of alpha 0", header, parts
                )


def _framings(profile: str) -> Iterator[tuple[str, str, str, str, bytes]]:
    header = Header(profile, WIDTH, HEIGHT, 1, 8)
    start = SIGNATURE + bytes([1, PROFILES.index(profile), WIDTH, HEIGHT, 1, 8])
    with_alpha = spliced(start, 8, b"\2")
    body = _colour(header)
    colour, alpha, hidden = _part(b"C", body), _part(b"A", _alpha(header)), _part(b"H", b"\x55")
    icc, exif, xmp = (_part(tag, b"not what its tag says") for tag in (b"i", b"e", b"x"))

    def file(*pieces: bytes) -> bytes:
        return sealed(b"".join(pieces) + b"Z")

    def headed(place: int, new: bytes, removed: int = 1) -> bytes:
        return file(spliced(start, place, new, removed), colour)

    skipped = _part(b"a", b""), _part(b"z", b"Z" * 200), _part(b"c", body)
    for name, clauses, about, data in (
        ("parts-metadata", "2.3", "metadata is not checked", file(start, icc, exif, xmp, colour)),
        ("parts-empty", "2.3", "metadata of 0 bytes", file(start, b"i\0e\0x\0", colour)),
        (
            "parts-unknown",
            "1.3 2.3",
            "small tags are skipped anywhere",
            file(start, *skipped, icc, colour, *skipped),
        ),
    ):
        yield name, "valid", clauses, about, data

    for name, clause, about, data in (
        ("version-0", "2.2", "version is 0", headed(4, b"\0")),
        ("version-2", "2.2", "version is 2", headed(4, b"\2")),
        ("profile-3", "2.2", "profile is 3", headed(5, b"\3")),
        ("part-unknown-capital", "2.3", "a part has the tag Q", file(start, colour, _part(b"Q", b""))),
    ):
        yield name, "unsupported", clause, about, data

    claim = b"i" + varint(MAX_METADATA + 1)
    yield "limit-icc", "over a limit", "2.6", "icc claims 2^24 + 1 bytes", file(start, claim, colour)
    sides = varint(MAX_SIDE) * 2
    yield "limit-largest-claim", "over a limit", "2.6", "2^24 by 2^24 pixels", headed(6, sides, 2)

    whole, wide = file(start, colour), replace(header, depth=16)
    faults = [
        ("signature", "2.2", "the signature ends in B", headed(3, b"B")),
        ("width-0", "2.2", "width is 0", headed(6, b"\0")),
        ("height-0", "2.2", "height is 0", headed(7, b"\0")),
        ("width-too-large", "2.2", "width is 2^32 more than it was", headed(6, varint(2**32 + WIDTH))),
        ("height-too-large", "2.2", "height is 2^32 more than it was", headed(7, varint(2**32 + HEIGHT))),
        ("channels-0", "2.2", "channels is 0", headed(8, b"\0")),
        ("channels-5", "2.2", "channels is 5", headed(8, b"\5")),
        ("depth-12", "2.2", "depth is 12", file(spliced(start, 9, b"\x0c"), _part(b"C", _colour(wide)))),
        ("varint-padded", "1.3", "width ends in a zero byte", headed(6, bytes([128 + WIDTH, 0]))),
        ("varint-long", "1.3", "width has 10 bytes", headed(6, varint(2**64 + WIDTH))),
        (
            "part-size-huge",
            "1.3",
            "part_size is 2^32 too large",
            file(start, b"C", varint(2**32 + len(body)), body),
        ),
        ("tag-digit", "2.3", "a tag is the digit 7", file(start, _part(b"7", b""), colour)),
        ("tag-brace", "2.3", "a tag is the byte after z", file(start, _part(b"{", b""), colour)),
        (
            "tag-accented",
            "2.3",
            "a tag is a small letter of Latin-1",
            file(start, _part(b"\xe9", b""), colour),
        ),
        ("part-repeated", "2.3", "two colour parts", file(start, colour, colour)),
        ("part-order-metadata", "2.3", "exif comes before icc", file(start, exif, icc, colour)),
        ("part-order-alpha", "2.3", "alpha comes before colour", file(with_alpha, alpha, colour)),
        ("colour-missing", "2.4", "no colour part", file(start, icc)),
        ("colour-empty", "1.3", "a colour part of 0 bytes", file(start, b"C\0")),
        ("alpha-missing", "2.4", "channels is 2, with no alpha part", file(with_alpha, colour)),
        ("alpha-unwanted", "2.4", "channels is 1, with an alpha part", file(start, colour, alpha)),
        (
            "alpha-damaged",
            "6.1 2.4",
            "alpha has 3 planes",
            file(with_alpha, colour, spliced(alpha, 2, b"\3")),
        ),
        ("hidden-without-alpha", "2.7", "a hidden part, with no alpha", file(start, colour, hidden)),
        ("hidden-long", "2.7", "a hidden part of 2 bytes", file(with_alpha, colour, alpha, b"H\2UU")),
        ("hidden-empty", "2.7", "a hidden part of 0 bytes", file(with_alpha, colour, alpha, b"H\0")),
        ("checksum-wrong", "2.5", "the checksum's top bit is flipped", whole[:-1] + bytes([whole[-1] ^ 128])),
        ("checksum-cut", "1.3 2.5", "the last byte is missing", whole[:-1]),
        ("end-missing", "1.3 2.5", "the file ends after its colour part", whole[:-5]),
        ("end-followed", "2.5", "a zero byte follows the checksum", whole + b"\0"),
        ("empty", "1.3 1.1", "a file of 0 bytes", b""),
    ]
    if profile != "layered":
        faults += [
            (f"{name}-unwanted", "2.4", f"a {name} part of 0 bytes", file(start, tag + b"\0", colour))
            for name, tag in (("shapes", b"S"), ("frequencies", b"F"))
        ]
    for name, clauses, about, data in faults:
        yield name, "invalid", clauses, about, data
