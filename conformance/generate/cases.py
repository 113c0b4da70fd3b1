"""A file of the suite, and what the modules that list such files share."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass

from bkmref import container
from bkmref.container import Header


@dataclass(frozen=True)
class Case:
    name: str
    profile: str
    kind: str  # as in bkmref.conformance.manifest.Entry
    clauses: str  # with spaces between them. The first of a refused file's is the one that it breaks
    about: str
    data: bytes
    lzma: bool = False

    @property
    def path(self) -> str:
        return f"{'valid' if self.kind == 'valid' else 'invalid'}/{self.profile}/{self.name}.bkm"


def valid(name: str, clauses: str, about: str, header: Header, parts: Mapping[str, bytes]) -> Case:
    return Case(
        name, header.profile, "valid", clauses, about, container.write(header, parts), _lzma(header, parts)
    )


def invalid(name: str, clauses: str, about: str, header: Header, parts: Mapping[str, bytes]) -> Case:
    data = container.write(header, parts)
    return Case(name, header.profile, "invalid", clauses, about, data, _lzma(header, parts))


def sealed(data: bytes) -> bytes:
    """With the checksum of clause 2.5."""
    return data + zlib.crc32(data).to_bytes(4, "little")


def spliced(data: bytes, place: int, new: bytes, removed: int | None = None) -> bytes:
    """`new` takes the place of as many bytes, or of `removed` bytes."""
    return data[:place] + new + data[place + (len(new) if removed is None else removed) :]


def _lzma(header: Header, parts: Mapping[str, bytes]) -> bool:
    return header.profile == "classic" and parts["colour"][0] == 0
