"""Clause 5.6.2 in reverse. Its streams do not depend on liblzma's version, and may break any rule."""

from collections import defaultdict

from conformance.generate.dice import Dice

END = 2**32 - 1  # the distance of the end marker
LONGEST = 273
AFTER_LITERAL = [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 4, 5]


class Writer:
    """Takes packets one by one. `payload` is what they stand for, with zeros for bytes that do not exist."""

    def __init__(self) -> None:
        self.payload = bytearray()
        self.recent = [0] * 4
        self._state, self._low, self._range, self._size = 0, 0, 2**32 - 1, 5
        self._probabilities: dict[object, int] = defaultdict(lambda: 1024)

    def literal(self, byte: int) -> None:
        self._bit(("is_match", self._state), 0)
        node, matching, before = 1, self._state >= 7, self._back(0) >> 4
        for place in reversed(range(8)):
            bit, expected = byte >> place & 1, self._back(self.recent[0]) >> place & 1
            self._bit(("literals", before, node + 256 * (1 + expected) * matching), bit)
            node, matching = 2 * node + bit, matching and bit == expected
        self.payload.append(byte)
        self._state = AFTER_LITERAL[self._state]

    def match(self, distance: int, count: int) -> None:
        self._bit(("is_match", self._state), 1)
        self._bit(("is_repeat", self._state), 0)
        self._length("match", count)
        self._distance(distance, count)
        self.recent = [distance, *self.recent[:3]]
        self._state = 7 if self._state < 7 else 10
        self._copy(count if distance != END else 0)

    def repeat(self, which: int, count: int) -> None:
        """A count of 1 needs `which` to be 0."""
        self._bit(("is_match", self._state), 1)
        self._bit(("is_repeat", self._state), 1)
        for index, name in enumerate(["not_first", "not_second", "not_third"][: which + 1]):
            self._bit((name, self._state), which > index)
        if which == 0:
            self._bit(("is_long", self._state), count > 1)
        if count > 1:
            self._length("repeat", count)
        self.recent.insert(0, self.recent.pop(which))
        self._state = 11 if self._state >= 7 else 8 if count > 1 else 9
        self._copy(count)

    def stream(self) -> bytes:
        return self._low.to_bytes(self._size)

    def finish(self, count: int = 2) -> bytes:
        self.match(END, count)
        return self.stream()

    def _back(self, distance: int) -> int:
        return self.payload[-1 - distance] if distance < len(self.payload) else 0

    def _copy(self, count: int) -> None:
        period = self.recent[0] + 1
        start = len(self.payload) - period
        self.payload += (self.payload[start : start + count] * count)[:count] if start >= 0 else bytes(count)

    def _length(self, name: str, count: int) -> None:
        self._bit((name, "choice"), count >= 10)
        if count >= 10:
            self._bit((name, "choice2"), count >= 18)
        least, bits = (2, 3) if count < 10 else (10, 3) if count < 18 else (18, 8)
        self._tree((name, least), count - least, range(bits)[::-1])

    def _distance(self, distance: int, count: int) -> None:
        bits = max(distance.bit_length() - 2, 0)
        slot = 2 * bits + (distance >> bits)
        self._tree(("slots", min(count - 2, 3)), slot, range(6)[::-1])
        if slot < 14:
            self._tree(("near", slot), distance, range(bits))
            return
        for place in range(4, bits)[::-1]:
            self._range >>= 1
            self._low += self._range * (distance >> place & 1)
            self._refill()
        self._tree("align", distance, range(4))

    def _tree(self, name: object, value: int, places: range) -> None:
        node = 1
        for place in places:
            self._bit((name, node), value >> place & 1)
            node = 2 * node + (value >> place & 1)

    def _bit(self, name: object, bit: int) -> None:
        probability = self._probabilities[name]
        bound = (self._range >> 11) * probability
        self._low, self._range = (self._low + bound, self._range - bound) if bit else (self._low, bound)
        self._probabilities[name] += -(probability >> 5) if bit else 2048 - probability >> 5
        self._refill()

    def _refill(self) -> None:
        while self._range < 2**24:
            self._low, self._range, self._size = self._low << 8, self._range << 8, self._size + 1


def literals(payload: bytes) -> Writer:
    writer = Writer()
    for byte in payload:
        writer.literal(byte)
    return writer


def improvise(dice: Dice, writer: Writer, size: int) -> None:
    """Adds packets of every kind, until the payload has `size` bytes."""
    while room := size - len(writer.payload):
        count = min(dice.pick(2, 3, 4, 5, dice.integer(2, 18), dice.pick(9, 10, 17, 18, 40, LONGEST)), room)
        if count < 2 or not writer.payload or dice.one_in(2):
            writer.literal(dice.pick(dice.integer(0, 255), dice.integer(0, 3)))
        elif dice.one_in(2):
            writer.match(min(dice.integer(0, 1 << dice.integer(0, 14)), len(writer.payload) - 1), count)
        else:
            writer.repeat(*dice.pick((0, 1), (dice.integer(0, 3), count), (dice.integer(0, 3), count)))
