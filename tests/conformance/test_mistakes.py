"""Plausible mistakes, put into the reference decoder one at a time. Each must fail a file of its clause."""

import pytest
from reimport import ROOT, changed_source, fresh_decoder

from bkmref import container
from bkmref.conformance import manifest

SUITE = manifest.load(ROOT / "conformance")
KERNELS = "kernels/reference/"

# By file: the clause, the mistake, the right source, and the wrong source.
MISTAKES = {
    "fields.py": [
        ("1.3", "a padded varint is accepted", "if index and not byte:", "if False:"),
        ("1.3", "a varint is cut to 32 bits", "return value\n raise", "return value % 2**32\n        raise"),
        ("2.5", "trailing bytes are ignored", "if self.remaining:", "if False:"),
    ],
    "container.py": [
        ("2.2", "version 0 is accepted", '"version")) != VERSION', '"version")) > VERSION'),
        ("2.2", "any depth is accepted", "not in (8, 16)", "> 16"),
        ("2.3", "Latin-1 letters are tags", "tag.isascii() and tag.isalpha()", "tag.isalpha()"),
        ("2.3", "a part may be repeated", "allowed.partition(tag)[2]", "tag + allowed.partition(tag)[2]"),
        ("2.3", "unknown capitals are skipped", "elif tag.isupper():", "elif False:"),
        ("2.3", "unknown small tags are refused", "elif tag.isupper():", "else:"),
        (
            "2.4",
            "a needless alpha part is ignored",
            '("alpha" in parts) != header',
            '("alpha" in parts) < header',
        ),
        ("2.5", "the checksum is not compared", '"checksum", 4) != expected', '"checksum", 4) < 0'),
    ],
    "hidden.py": [
        (
            "2.7",
            "only alpha's low byte counts",
            "== 0 for channel, sample in enumerate(colour)",
            "& 255 == 0\n    for channel, sample in enumerate(colour)",
        ),
    ],
    "frequencies.py": [
        ("4.6", "the last of the commonest gets the rest", "rows.argmax(1)", "-1 - rows[:, ::-1].argmax(1)"),
        ("6.4", "a share of 0 gets a frequency", "occurs = rows > 0", "occurs = rows >= 0"),
    ],
    KERNELS + "rans.py": [
        ("3.1", "a state may start low", "if min(self._states) < LOW:", "if False:"),
        ("3.1", "only state 0 is checked at the end", "set(self._states) != {LOW}", "self._states[0] != LOW"),
        ("3.1", "words may be left over", "or next(self._words, None) is not None", ""),
        ("3.2", "a state of exactly 2^16 is refilled", "if x < LOW:", "if x <= LOW:"),
    ],
    "layered/syntax.py": [
        ("4.2", "a step may be 0", "layer, 1), MAX_STEP)", "layer, 0), MAX_STEP)"),
        (
            "4.2",
            "a step's product is signed",
            "scaled * scale >> 10",
            "(scaled * scale + 2**31) % 2**32 - 2**31 >> 10",
        ),
        ("4.2", "a matrix may hold -128", "min(matrix), -127", "min(matrix), -128"),
        ("4.2", "nine layers are accepted", "MAX_LAYERS = 8", "MAX_LAYERS = 9"),
    ],
    "layered/book.py": [
        ("4.5", "the mirrors are swapped", "(t, t[:, ::-1], t[::-1],", "(t, t[::-1], t[:, ::-1],"),
        (
            "4.5",
            "the transpose comes after the mirror",
            "[m.ravel() for t in (_cells, _cells.T)",
            "[(m.T if f else m).ravel() for f, t in enumerate([_cells] * 2)",
        ),
        ("4.5", "a half turn flips the direction", "s % 4 in (1, 2)", "s % 4 in (1, 2, 3)"),
        ("4.5", "a shape may hold -128", "if 128 in bytes(", "if not bytes("),
    ],
    KERNELS + "layered/contexts.py": [
        (
            "4.8",
            "a level starts late",
            "activity[:, None] >= LEVEL_STARTS",
            "activity[:, None] > LEVEL_STARTS",
        ),
        ("4.8", "the last level starts late", "128, 192]", "128, 193]"),
        ("4.8", "a faint direction is dropped", "(x + y >= 24)", "(x + y > 24)"),
        ("4.8", "a strong direction starts late", "(x + y >= 80)", "(x + y > 80)"),
        ("4.8", "a diagonal falls in the next sector", "+ (y > x) +", "+ (y >= x) +"),
        ("4.8", "plane 0's activity is rounded", "earlier[0, 0] >> 2", "earlier[0, 0] + 2 >> 2"),
        ("4.8", "activity saturates at 64", "+ size, MAX_ACTIVITY)", "+ size, 64)"),
        ("4.8", "the last token gives the direction", "if slot == 0:", "if True:"),
        ("4.9", "phases 2 and 3 are swapped", "(0, 1), (1, 0))", "(1, 0), (0, 1))"),
    ],
    KERNELS + "layered/parse.py": [
        (
            "4.7",
            "raw bits all use state 0",
            "self.stream.bits(count, i % self.states)",
            "self.stream.bits(count)",
        ),
        ("4.9", "a symbol follows the 24th token", "range(MAX_TOKENS)", "range(MAX_TOKENS + 1)"),
        ("4.9", "a gap may reach one too far", "woken[-1] >= sleepers", "woken[-1] > sleepers"),
        ("4.9", "the mean gap is rounded up", "sleepers // count", "-(-sleepers // count)"),
    ],
    KERNELS + "layered/render.py": [
        ("4.10", "halves are rounded down", "weight + 64 >> 7", "weight + 63 >> 7"),
        ("4.10", "doubling wraps around the edge", 'mode="clip"', 'mode="wrap"'),
        ("4.10", "an amplitude is not clamped", "MAX_AMPLITUDE = 32767", "MAX_AMPLITUDE = 2**30"),
        ("4.10", "an amplitude is rounded", "* step >> 1", "* step + 1 >> 1"),
        (
            "4.11",
            "the planes' sum does not wrap",
            "moveaxis(sum(others, first)",
            "moveaxis(sum(others, first.astype(int))",
        ),
        ("4.11", "the range is one short", "colour.high - colour.low + 1", "colour.high - colour.low"),
        ("4.11", "samples are clamped to 0", ".clip(colour.low,", ".clip(0,"),
    ],
    "classic/layout.py": [
        (
            "5.3",
            "a block is not cut to a thin region",
            "min(block, rows), min(block, columns)",
            "block, block",
        ),
        (
            "5.3",
            "a region ignores mean_block",
            "self.region_cells * self.cell",
            "self.region_cells * self.block",
        ),
        (
            "5.3",
            "more centres than labels are accepted",
            "min(self.clusters, self.grid[0] * self.grid[1])",
            "self.clusters",
        ),
    ],
    "classic/stages.py": [
        ("5.5", "the stream's first byte is ignored", '"stream"), 0, 0,', '"stream"), 0, 255,'),
        ("5.5", "code may end anywhere", "if coder.code:", "if False:"),
        ("5.6.1", "a value may equal limit", "numbers.max() >= array.limit", "numbers.max() > array.limit"),
        (
            "5.6.1",
            "256 centres take two bytes",
            "-(self.limit - 1).bit_length() // 8",
            "-self.limit.bit_length() // 8",
        ),
        ("5.6.2", "the dictionary has no bound", "12), 23)", "12), 30)"),
        ("5.6.2", "a long payload is accepted", "if len(data) != size:", "if len(data) < size:"),
        ("5.7.1", "table_bits has no bound", "+ 6, 22)", "+ 6, 23)"),
        ("5.7.1", "blocks of one pixel have period 1", "rows if rows * columns > 1 else count", "rows"),
    ],
    KERNELS + "classic/mixing.py": [
        (
            "5.7.2",
            "a shift rounds towards zero",
            "(north_east - north_west >> 1)",
            "int((north_east - north_west) / 2)",
        ),
        ("5.7.2", "NE runs over the edge", "above + (x + 1 < columns)", "above + 1 - (columns == 1)"),
        ("5.7.3", "an impossible bit is read", "if middle >= plane.limit:", "if middle > plane.limit:"),
        ("5.7.4", "a count stops early", "(count < MAX_COUNT)", "(count < MAX_COUNT - 1)"),
        ("5.7.4", "a weight's step is not rounded", "error + 1024 >> 11", "error >> 11"),
        (
            "5.7.4",
            "a shared slot is updated twice",
            "for i, counter in enumerate(counters):",
            "for i, counter in enumerate(table[slot] for slot in slots):",
        ),
        ("5.7.4", "a weight is not clamped", "MAX_WEIGHT = 2**17 - 1", "MAX_WEIGHT = 2**31"),
    ],
    KERNELS + "classic/blocks.py": [
        ("5.8", "a sum wraps around", ".clip(0, np.iinfo(means.dtype).max)", ""),
    ],
    "lossless/syntax.py": [
        ("6.1", "a tile may be narrow", "min(side, MIN_TILE_SIDE), side", "1, side"),
        ("6.2", "a level may pass peak", "0, 2**depth - 1,", "0, 2**depth,"),
        ("6.3", "values are big-endian", 'np.frombuffer(data, f"<u', 'np.frombuffer(data, f">u'),
        ("6.4", "the last share may be 0", '"shares", count))[-1]:', '"shares", count)):'),
    ],
    "lossless/decoder.py": [
        ("6.2", "values wrap around the levels", 'mode="clip"', 'mode="wrap"'),
    ],
    KERNELS + "lossless/linear.py": [
        ("6.6", "no activity gives context 1", "context // 2) + 1 >> 1", "context // 2) >> 1"),
        ("6.6", "a prediction is not clamped", "(total >> 6), 0), self.peak)", "(total >> 6), 0), 2**30)"),
        ("6.6", "the sign is always positive", "1 - 2 * (total >> 5 & 1)", "1"),
        ("6.6", "numbers are kept in 8 bits", "_like(self.samples)", "_like(self.samples, tile.dtype)"),
    ],
    KERNELS + "lossless/drawn.py": [
        ("6.7", "only source 4 counts as new", "8 * (self.source >= NEW)", "8 * (self.source == NEW)"),
        ("6.7", "WW outside the tile is N", "if x > 1 else west", "if x > 1 else north"),
        ("6.7", "a pattern's key is not compared", "elif known_key == key:", "elif known_key:"),
        (
            "6.7",
            "a palette's key is not compared",
            "if plane and known_key == key:",
            "if plane and known_key:",
        ),
        ("6.7", "the memories are twice as large", "MEMORY_BITS = 14", "MEMORY_BITS = 15"),
    ],
}
LISTED = [(path, *mistake) for path, mistakes in MISTAKES.items() for mistake in mistakes]


def is_settled(entry, data):
    """Whether a file tests the same after the encoder is tuned, or the standard book trained again."""
    if entry.kind == manifest.VALID and entry.profile == "layered":
        return container.read(data).parts.keys() >= {"shapes", "frequencies"} and "encoded" not in entry.path
    return "encoded" not in entry.path


def fails(decode, entry, data):
    try:
        pixels = decode(data)
    except (IndexError, ValueError, OverflowError):  # what a missing check leads to, unlike a typing error
        return True
    return entry.pixels_sha256 != (None if pixels is None else manifest.digest(manifest.to_pam(pixels)))


@pytest.mark.parametrize(("path", "clause", "name", "old", "new"), LISTED, ids=[each[2] for each in LISTED])
def test_a_mistake_is_caught(path, clause, name, old, new):
    files = [
        (entry, SUITE.read(entry.path, entry.sha256)) for entry in SUITE.entries if clause in entry.clauses
    ]
    files = sorted((file for file in files if is_settled(*file)), key=lambda file: len(file[1]))
    with fresh_decoder(path, changed_source(path, old, new)) as decode:
        witness = next((file for file in files if fails(decode, *file)), None)
    assert witness, f"no file of clause {clause} notices that {name}"
    with fresh_decoder() as decode:
        assert not fails(decode, *witness)
