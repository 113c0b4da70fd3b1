"""Tiny files with huge claims, under a cap of 1 GB on the address space."""

import json
import os
import subprocess
import sys

import pytest
from reimport import ROOT

from bkmref import container, kernels
from bkmref.classic import stages
from bkmref.classic import syntax as classic_syntax
from bkmref.classic.layout import Settings
from bkmref.container import Header
from bkmref.fields import varint
from bkmref.layered import syntax as layered_syntax
from bkmref.lossless import syntax as lossless_syntax
from conformance.generate.cases import sealed
from conformance.generate.dice import Dice
from conformance.generate.streams import classic, layered

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")

SIDE = 2**14  # of the largest square within the limit
CAPPED = """
import json, pathlib, resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
import bkmref
results = {}
for path in pathlib.Path(sys.argv[1]).iterdir():
    start = time.process_time()
    try:
        bkmref.decode(path.read_bytes())
        results[path.name] = "decoded", "", 0
    except bkmref.Error as error:
        results[path.name] = type(error).__name__, str(error), time.process_time() - start
print(json.dumps(results))
"""


def blank_layered(header):
    parameters = layered.parameters(Dice("limits"), header, layers=2, tile_bits=7)
    return layered_syntax.write(parameters, [(b"", 1)] * (32**2 + 16**2))


def blank_lossless(header):
    tile = bytes(1 + header.depth // 8)
    return lossless_syntax.write_part(lossless_syntax.Layout(1, 1024, 1024), [tile] * 16**2)


def blank_classic(header):
    settings = Settings(block=32, clusters=1, mean_clusters=1)
    return classic.part(Dice("limits"), header, settings)


def many_labels(header, coder):
    """The fields of a picture with six labels for each pixel."""
    settings = Settings(coder, block=1, separate_channels=True, clusters=2, mean_clusters=2)
    return classic_syntax.write_contents(classic.fullest(header, settings))


def file(header, **parts):
    return container.write(header, parts)


def past_the_limits():
    small, large = Header("layered", 4, 4, 1, 8), Header("classic", SIDE, SIDE, 3, 8)
    start, tiny = file(small)[:-5], Header("classic", 2, 2, 3, 8)
    return {
        **{name: file(Header(name, 2**24, 2**24, 3, 16), colour=bytes(9)) for name in container.PROFILES},
        "one row too many": file(Header("lossless", SIDE, SIDE + 1, 3, 16), colour=bytes(9)),
        "colour profile": sealed(start + b"i" + varint(2**24 + 1) + b"Z"),
        "book's part": sealed(start + b"S" + varint(2**41) + b"Z"),
        "book's shapes": file(small, shapes=b"\xff\0\0" * 16, colour=blank_layered(small)),
        "LZMA claim": file(large, colour=many_labels(large, "lzma") + stages.compress(bytes(2**20))),
        "LZMA bomb": file(tiny, colour=many_labels(tiny, "lzma") + stages.compress(bytes(2**24))),
        "mixing claim": file(large, colour=many_labels(large, "cm") + bytes(4096)),
    }


def within_the_limits():
    makers = {"layered": blank_layered, "classic": blank_classic, "lossless": blank_lossless}
    headers = {name: Header(name, SIDE, SIDE, 3, 16) for name in makers}
    files = {name: file(header, colour=makers[name](header)) for name, header in headers.items()}
    grey = Header("lossless", SIDE, SIDE, 1, 16)  # one plane fits, but not with its alpha
    files["alpha"] = file(
        Header("lossless", SIDE, SIDE, 2, 16), colour=blank_lossless(grey), alpha=blank_lossless(grey)
    )
    large = Header("classic", SIDE, SIDE, 3, 8)
    return files | {"labels": file(large, colour=many_labels(large, "cm") + bytes(2**17))}


@pytest.fixture(params=["python", "c"])
def capped(request, tmp_path):
    if request.param == "c" and not kernels.instruction_sets():
        pytest.skip("needs the C module")

    def decode_all(files):
        for name, data in files.items():
            (tmp_path / name).write_bytes(data)
        # OpenBLAS reserves address space for each core.
        environment = os.environ | {"BKM_BACKEND": request.param, "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-c", CAPPED, tmp_path]
        return json.loads(
            subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, check=True).stdout
        )

    return decode_all


def test_a_claim_past_the_limits_is_refused_at_once_and_not_for_want_of_memory(capped):
    files = past_the_limits()
    assert max(map(len, files.values())) < 5000
    for name, (outcome, message, seconds) in capped(files).items():
        assert outcome != "decoded" and "memory" not in message and seconds < 1, name


def test_a_picture_within_the_limits_that_does_not_fit_is_an_error(capped):
    for name, (outcome, message, _) in capped(within_the_limits()).items():
        assert outcome == "LimitError" and "memory" in message, name
