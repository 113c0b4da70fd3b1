import random
import tracemalloc

import numpy as np
import pytest
from support import picture, same_on_every_variant

import bkmref
from bkmref import container
from bkmref.classic import stages, syntax
from bkmref.classic.layout import Codebook, Settings, slots
from bkmref.container import Header

HEADER = Header("classic", 3, 2, 1, 8)
SETTINGS = bytes([0, 2, 0, 0, 0, 2, 2])
# Two residuals of 2x2 in two byte planes, two means, and two labels of each.
PAYLOAD = bytes([2, 1, 0, 20, 254, 0, 255, 0, 0, 0, 0, 0, 1, 0, 1, 0, 10, 250, 0, 1, 1, 0])


def file(body, header=HEADER):
    return container.write(header, {"colour": body})


def test_a_file_made_by_hand():
    data = file(SETTINGS + bytes([2, 2]) + stages.compress(PAYLOAD))
    assert bkmref.decode(data).tolist() == [[251, 249, 255], [250, 255, 0]]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (bytes([2]), "coder is 2"),
        (bytes([0, 0]), "block is 0"),
        (bytes([0, 2, 33]), "mean_block is 33"),
        (bytes([0, 2, 0, 2]), "separate_channels is 2"),
        (bytes([0, 2, 0, 0, 0, 0]), "clusters is 0"),
        (SETTINGS + bytes([0]), "centre_count is 0"),
        (bytes([0, 2, 0, 0, 0, 9, 9, 3]), "centre_count is 3"),
        (SETTINGS + bytes([2, 2]), "ends at byte"),
        (SETTINGS + bytes([2, 2]) + stages.compress(PAYLOAD)[:-1], "ends at byte"),
        (SETTINGS + bytes([2, 2]) + stages.compress(PAYLOAD) + b"\0", "goes on"),
        (SETTINGS + bytes([2, 2]) + stages.compress(PAYLOAD + b"\0"), "22 bytes"),
        (SETTINGS + bytes([2, 2]) + stages.compress(PAYLOAD[:-1]), "22 bytes"),
        (SETTINGS + bytes([2, 2, 1]) + stages.compress(PAYLOAD)[1:], "first byte"),
        (SETTINGS + bytes([2, 2]) + stages.compress(PAYLOAD[:-1] + b"\2"), "a label is 2"),
        (SETTINGS + bytes([2, 2]) + stages.compress(PAYLOAD[:8] + b"\2" + PAYLOAD[9:]), "value is 514"),
    ],
)
def test_each_rule_is_enforced(body, message):
    with pytest.raises(bkmref.InvalidFileError, match=message):
        bkmref.decode(file(body))


@pytest.mark.parametrize("coder", ["lzma", "cm"])
@pytest.mark.parametrize("depth", [8, 16])
def test_extreme_values_are_read_as_written(variant, coder, depth):
    header, rng = Header("classic", 11, 7, 3, depth), np.random.default_rng(0)
    settings = Settings(coder, block=2, mean_block=2, region_cells=2, clusters=3, mean_clusters=3)
    codebooks = [
        Codebook(
            rng.choice(
                [0 if slot.tier == 2 else -(2**depth), 2**depth - 1], (slot.most_centres, *slot.centre_shape)
            ),
            rng.integers(slot.most_centres, size=slot.grid),
        )
        for slot in slots(header, settings)
    ]
    contents, read = syntax.read(container.read(file(syntax.write(header, settings, codebooks), header)))
    assert contents.settings == settings
    np.testing.assert_equal([vars(c) for c in read], [vars(c) for c in codebooks])


@pytest.mark.parametrize("coder", [0, 1])
@pytest.mark.parametrize("region_cells", [0, 1])
def test_a_false_claim_is_refused_before_any_allocation(variant, coder, region_cells):
    body = bytes([coder, 1, 0, 0, region_cells, 99, 99, 99, 99]) + bytes(200)
    tracemalloc.start()
    with pytest.raises(bkmref.InvalidFileError):
        bkmref.decode(file(body, Header("classic", 2**14, 2**14, 3, 16)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


@pytest.mark.parametrize("coder", ["lzma", "cm"])
def test_damage_has_the_same_outcome_everywhere(coder):
    original = container.read(bkmref.encode_classic(picture(9, 12), block=3, clusters=3, coder=coder))
    rng = random.Random(0)

    def outcome():
        try:
            return bkmref.decode(file(bytes(body), original.header))
        except bkmref.InvalidFileError as error:
            return str(error)

    for _ in range(60):
        body = bytearray(original.parts["colour"].body)
        body[rng.randrange(rng.choice([12, len(body)]))] ^= 1 << rng.randrange(8)
        same_on_every_variant(outcome)
