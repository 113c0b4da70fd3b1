"""Chapter 9 of the specification, against the reference decoder."""

import re
from pathlib import Path

import numpy as np

import bkmref
from bkmref import container, kernels
from bkmref.kernels.reference import rans
from bkmref.layered import decoder
from bkmref.layered.book import standard_book
from bkmref.window import Window

TEXT = (Path(__file__).parents[2] / "spec" / "09-example.md").read_text()
FILE = bytes.fromhex(" ".join(re.findall(r"^\| `((?:\w\w ?)+)` .*\| \d\.\d \|$", TEXT, re.MULTILINE)))
ATOM, LAYER_1, PIXELS = (np.loadtxt(block.splitlines(), int) for block in TEXT.split("```")[1::2])


def test_the_pixels(variant):
    np.testing.assert_array_equal(bkmref.decode(FILE), PIXELS)


def test_the_atom_and_the_coarse_layer():
    tables = standard_book(1).tables
    np.testing.assert_array_equal(tables.atoms[8 * tables.first_shape[12] + 1].reshape(8, 8), ATOM)
    layout = decoder.read_layout(container.read(FILE))
    layers, (stage, _) = decoder.LayerDecoder(layout), layout.stages(0, Window(0, 0, 8, 8))
    layers.start(stage, last=False)
    layers.render(layers.parse(stage.tile_rows[0]), 0, 4)
    np.testing.assert_array_equal(layers.region.samples[0], LAYER_1)
    assert layers.summary.ravel().tolist() == [6, 42, -3]


def test_every_read(monkeypatch):
    reads = []

    class Watched(rans.Decoder):
        def symbol(self, start, precision, lane):
            state, s = self._states[lane], super().symbol(start, precision, lane)
            reads.append((state, np.diff(start).tolist(), f"{start[s]}, {start[s + 1] - start[s]}", s))
            return s

        def bits(self, count, lane):
            reads.append((self._states[lane], f"{count} raw bits", "", value := super().bits(count, lane)))
            return value

    def table(name):
        numbers, kinds, members = standard_book(1).frequencies
        tables = {"number": numbers.reshape(6, 160, 16), "kind": kinds, "member": members}
        place = tuple(map(int, re.findall(r"\d+", name)))
        return name if "raw" in name else tables[name.strip("`").split("_")[0]][place].tolist()

    monkeypatch.setattr(rans, "Decoder", Watched)
    with kernels.use("python"):
        bkmref.decode(FILE)
    rows = re.findall(r"^\| `(\w{8})` \|[^|]*\| (.*) \| ?(.*) \| (\d+) \|$", TEXT, re.MULTILINE)
    assert reads == [(int(state, 16), table(name), span, int(value)) for state, name, span, value in rows]
