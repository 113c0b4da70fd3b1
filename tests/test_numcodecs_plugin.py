import json
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from files import environment
from support import picture

import bkmref

numcodecs = pytest.importorskip("numcodecs")
zarr = pytest.importorskip("zarr")
BKM = pytest.importorskip("bkmref.numcodecs_plugin").BKM
Serializer = pytest.importorskip("bkmref.zarr_plugin").BKM
same = np.testing.assert_array_equal


def store(path, pixels, chunks, zarr_format, order="C", **settings):
    if zarr_format == 2:
        codecs = {"compressors": BKM(**settings), "order": order}
    else:
        codecs = {"serializer": Serializer(**settings), "compressors": None, "config": {"order": order}}
    layout = {"shape": pixels.shape, "dtype": pixels.dtype, "chunks": chunks, "zarr_format": zarr_format}
    zarr.create_array(path, **layout, **codecs)[...] = pixels
    return zarr.open_array(path)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize(
    ("shape", "chunks"),
    [
        ((50, 70), (32, 32)),
        ((50, 70, 3), (32, 32, 3)),
        ((40, 30, 4), (32, 16, 1)),
        ((5, 20, 30), (2, 16, 16)),
        ((99,), (40,)),
    ],
)
def test_by_default_zarr_gets_every_sample_back(tmp_path, shape, chunks, zarr_format, order):
    pixels = np.random.default_rng(0).integers(0, 2**16, shape, np.uint16)
    same(store(tmp_path, pixels, chunks, zarr_format, order)[...], pixels, strict=True)


@pytest.mark.parametrize(("zarr_format", "chunk"), [(2, "1.0.0"), (3, "c/1/0/0")])
def test_a_lossy_mosaic_is_made_of_ordinary_files(tmp_path, zarr_format, chunk):
    pixels = picture(128, 100)
    array = store(tmp_path, pixels, (64, 64, 3), zarr_format, min_psnr=38)
    same(array[64:, :64], bkmref.decode((tmp_path / chunk).read_bytes()))
    assert 38 <= bkmref.psnr(array[64:, :64], pixels[64:, :64]) < 42


def test_big_endian_arrays_are_right_or_refused(tmp_path):
    pixels = picture(20, 20, 1, np.uint16).astype(">u2")
    same(store(tmp_path / "3", pixels, (16, 16), 3)[...], pixels)
    with pytest.raises(bkmref.Error, match="byte order"):
        store(tmp_path / "2", pixels, (16, 16), 2)


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_floats_are_refused(tmp_path, zarr_format):
    with pytest.raises(bkmref.Error, match="floating-point"):
        store(tmp_path, np.ones((4, 4), np.float32), (4, 4), zarr_format)


def test_the_codec_keeps_the_contract_of_numcodecs():
    codec, pixels = BKM(80, effort=2, threads=1), picture(20, 20)
    assert numcodecs.get_codec(json.loads(json.dumps(codec.get_config()))) == codec
    out = bytearray(pixels.nbytes)
    codec.decode(codec.encode(pixels), out=out)
    assert out == bkmref.decode(bkmref.encode(pixels, quality=80, effort=2, tune="psnr")).tobytes()
    with pytest.raises(bkmref.Error, match="one of"):
        BKM(80, lossless=True)


def test_a_reader_finds_both_codecs_by_entry_point(tmp_path):
    """The entry points of pyproject.toml are laid out as an installer would lay them out."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    installed = tmp_path / "bkmref-0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: bkmref\nVersion: 0\n")
    groups = (f"[{group}]\nbkm = {points['bkm']}\n" for group, points in project["entry-points"].items())
    (installed / "entry_points.txt").write_text("".join(groups))
    pixels = picture(20, 20)
    for zarr_format in (2, 3):
        store(tmp_path / str(zarr_format), pixels, (16, 16, 3), zarr_format)
    reader = "import zarr; print(*(zarr.open_array(name)[...].sum() for name in '23'))"
    printed = subprocess.check_output(
        [sys.executable, "-c", reader], cwd=tmp_path, env=environment(), text=True
    )
    assert printed.split() == [str(pixels.sum())] * 2
