import pytest
from files import fail, run, succeed, write_pnm
from support import picture

pytestmark = pytest.mark.usefixtures("folder")


def cells(output):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in output.splitlines() if "| " in line]


def test_size_has_a_row_for_each_named_codec():
    pytest.importorskip("scipy")
    pytest.importorskip("PIL")
    write_pnm("pictures/colour.pam", picture(64, 80))
    write_pnm("pictures/grey.pam", picture(64, 80, 1))
    rows = cells(succeed("bench", "pictures", "--only", "size", "--codecs", "bkm-1-psnr,webp").out)
    assert [row[0] for row in rows] == ["Codec", "BKM, effort 1, psnr", "WebP"]
    assert all(0.05 < float(cell.split()[0]) < 2 for row in rows[1:] for cell in row[1:])


def test_speed_goes_on_past_a_broken_file_and_says_what_it_converted(folder):
    write_pnm("veiled.pam", picture(32, 32, 4))
    (folder / "broken.ppm").write_bytes(b"P6 9 9 255 short")
    result = run("bench", "broken.ppm", "veiled.pam", "--only", "speed", "--repeats", "1")
    assert result.code == 3
    assert "broken.ppm" in result.err and "veiled.pam: laid on white" in result.err
    jobs = {"Job", "Decoding a default file", *(f"Encoding at effort {effort}" for effort in (1, 4, 9))}
    assert {row[0] for row in cells(result.out)} == jobs


def test_bad_requests(folder):
    pytest.importorskip("PIL")
    assert "no table sped" in fail("bench", "a.png", "--only", "sped", code=2)
    assert "the codec heic" in fail("bench", "a.png", "--codecs", "heic")
    assert "repeats" in fail("bench", "a.png", "--repeats", "0")
    assert "no pictures" in fail("bench", folder)
