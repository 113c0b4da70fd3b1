"""Clause 1.3: the integer fields that files are made of, read with their names and ranges."""

from bkmref.errors import InvalidFileError, TruncatedFileError

VARINT_BYTES = 6  # 42 bits


def varint(value: int) -> bytes:
    """Seven bits a byte, lowest first. The top bit says that another byte follows."""
    groups = bytearray()
    while value >= 128:
        groups.append(value & 127 | 128)
        value >>= 7
    return bytes([*groups, value])


class Reader:
    """Reads fields in order from a file or from one of its parts. `start` is where `data` is in the file."""

    def __init__(self, data: bytes | memoryview, start: int = 0, name: str = "file") -> None:
        self.data = memoryview(data)
        self.start = start
        self.name = name
        self.position = 0

    @property
    def remaining(self) -> int:
        return len(self.data) - self.position

    def invalid(self, problem: str, clause: str) -> InvalidFileError:
        """An error about the field that was just read."""
        offset = self.start + max(self.position - 1, 0)
        return InvalidFileError(f"invalid file: {problem} (byte {offset}, clause {clause})")

    def take(self, field: str, size: int) -> memoryview:
        if self.position + size > len(self.data):
            end = self.start + len(self.data)
            raise TruncatedFileError(f"truncated file: the {self.name} ends at byte {end}, within {field}")
        self.position += size
        return self.data[self.position - size : self.position]

    def unsigned(self, field: str, size: int = 1) -> int:
        """A little-endian integer of `size` bytes."""
        if size == 1 and self.position < len(self.data):  # the common case, at a third of the cost
            self.position += 1
            return self.data[self.position - 1]
        return int.from_bytes(self.take(field, size), "little")

    def varint(self, field: str) -> int:
        value = 0
        for index in range(VARINT_BYTES):
            byte = self.unsigned(field)
            value |= (byte & 127) << 7 * index
            if byte < 128:
                if index and not byte:
                    raise self.invalid(f"{field} ends in a needless zero byte", "1.3")
                return value
        raise self.invalid(f"{field} is longer than {VARINT_BYTES} bytes", "1.3")

    def within(self, field: str, value: int, low: int, high: int, clause: str) -> int:
        if not low <= value <= high:
            raise self.invalid(f"{field} is {value}, not {low} to {high}", clause)
        return value

    def finish(self, clause: str) -> None:
        if self.remaining:
            self.position += 1
            raise self.invalid(f"the {self.name} goes on after its last field", clause)
