"""The settings of encode, decode and info give what the library gives."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from files import fail, run, succeed, write_pnm
from support import picture

import bkmref
from bkmref import images

PIXELS = picture(64, 80)


@pytest.fixture(autouse=True)
def photo(folder):
    write_pnm("a.ppm", PIXELS)


@pytest.mark.parametrize(
    ("line", "function", "settings"),
    [
        ("", "encode", {}),
        ("-q 40.5 -e 2 --tune ssim -j 2", "encode", {"quality": 40.5, "effort": 2, "tune": "ssim"}),
        ("--max-bytes 0.6k", "encode", {"max_bytes": 600}),
        ("--min-psnr 38", "encode", {"min_psnr": 38}),
        ("--profile lossless", "encode", {"lossless": True}),
        ("--profile classic", "encode_classic", {}),
        ("-p 4", "encode_classic", {"block": 4}),
        ("-k 8 --coder cm --seed 3", "encode_classic", {"clusters": 8, "coder": "cm", "seed": 3}),
        (
            "--mean-clusters 9 --separate-channels --mean-block 2 --region 40 --algorithm lloyd",
            "encode_classic",
            {
                "mean_clusters": 9,
                "separate_channels": True,
                "mean_block": 2,
                "region": 40,
                "algorithm": "lloyd",
            },
        ),
    ],
)
def test_encode_passes_on_its_settings(line, function, settings):
    succeed("encode", "a.ppm", *line.split())
    assert Path("a.bkm").read_bytes() == getattr(bkmref, function)(PIXELS, **settings)


def test_a_book_is_carried_in_the_file():
    book = Path("own.bkb")
    book.write_bytes((Path(__file__).parents[2] / "conformance" / "encoder" / "book.bkb").read_bytes())
    succeed("encode", "a.ppm", "--book", book)
    assert Path("a.bkm").read_bytes() == bkmref.encode(PIXELS, book=book) != bkmref.encode(PIXELS)
    assert "book" in fail("encode", "a.ppm", "b.bkm", "--book", "a.ppm")


def test_the_summary_has_the_size_ratio_and_psnr():
    summary = succeed("encode", "a.ppm").err
    report = json.loads(succeed("encode", "a.ppm", "--force", "--json").out)
    data = Path("a.bkm").read_bytes()
    size, ratio, psnr = len(data), PIXELS.size / len(data), bkmref.psnr(PIXELS, bkmref.decode(data))
    assert re.fullmatch(
        rf"a.bkm: 80x64, {size:,} bytes, ratio {ratio:.1f}:1, .* PSNR {psnr:.2f} dB\n", summary
    )
    assert (report["size"], report["ratio"], report["psnr"]) == (size, ratio, psnr)


@pytest.mark.parametrize("target", ["--max-bytes 2000", "--min-psnr 30"])
def test_a_classic_target_reports_the_pair_that_it_chose(target):
    summary = succeed("encode", "a.ppm", "--profile", "classic", *target.split()).err
    data = Path("a.bkm").read_bytes()
    assert summary.endswith("p={block} k={clusters}\n".format_map(bkmref.info(data).details))
    assert len(data) <= 2000 if "bytes" in target else bkmref.psnr(PIXELS, bkmref.decode(data)) >= 30


@pytest.mark.parametrize(
    "line",
    [
        "-p 4 -q 50",
        "-p 4 --max-bytes 900",
        "--lossless -q 50",
        "--lossless -k 4",
        "--profile layered -p 4",
        "-q 50 --min-psnr 30",
        "--max-bytes lots",
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(line):
    fail("encode", "a.ppm", *line.split(), code=2)


def test_a_bad_setting_stops_a_folder_with_one_line():
    write_pnm("b.ppm", PIXELS)
    assert "quality" in fail("encode", ".", "-d", "out", "-q", "101")


def test_a_target_out_of_reach_gives_the_nearest():
    assert re.search(r"\b\d\d+\b", fail("encode", "a.ppm", "--max-bytes", "5"))
    assert not Path("a.bkm").exists()


def test_decode_crops_reduces_and_scales():
    data = bkmref.encode(picture(64, 80, 3, np.uint16))
    Path("b.bkm").write_bytes(data)
    succeed("decode", "b.bkm", "b.ppm", "--crop", "8,4,60,40", "--reduce", "2", "--depth", "8")
    expected = images.to_8_bits(bkmref.decode(data, crop=(8, 4, 60, 40), reduce=2))
    np.testing.assert_array_equal(images.read("b.ppm").pixels, expected, strict=True)


@pytest.mark.parametrize("profile", ["layered", "classic", "lossless"])
def test_info_describes_every_profile(profile):
    succeed("encode", "a.ppm", "--profile", profile)
    info = bkmref.info(Path("a.bkm").read_bytes())
    text, fields = succeed("info", "a.bkm").out, json.loads(succeed("info", "a.bkm", "--json").out)
    assert all(word in text for word in ("80x64", profile, f"{info.size:,} bytes", *info.details))
    assert (fields["profile"], fields["width"], fields["parts"]) == (profile, 80, info.parts)


@pytest.mark.parametrize("profile", ["layered", "classic"])
def test_info_draws_a_sheet(profile):
    from bkmref import sheet

    succeed("encode", "a.ppm", "--profile", profile)
    succeed("info", "a.bkm", "--sheet", "sheet.pam")
    np.testing.assert_array_equal(images.read("sheet.pam").pixels, sheet.draw(Path("a.bkm").read_bytes()))
    assert "--force" in fail("info", "a.bkm", "--sheet", "sheet.pam")


def test_exit_codes_tell_damage_from_a_newer_file():
    data = bkmref.encode(PIXELS, lossless=True)
    for name, content in {"good": data, "cut": data[:-9], "new": data[:4] + b"\2" + data[5:]}.items():
        Path(name).write_bytes(content)
    assert "truncated" in fail("decode", "cut", "out.ppm")
    assert "version 2" in fail("decode", "new", "out.ppm", code=4)
    result = run("info", "cut", "good")
    assert result.code == 3 and result.out.startswith("good\n") and not Path("out.ppm").exists()
