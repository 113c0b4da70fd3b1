import numpy as np
import pytest
from support import picture, random_layered_file, same_on_every_variant

import bkmref
from bkmref import container
from bkmref.window import average


@pytest.mark.parametrize("seed", range(6))
def test_a_crop_is_part_of_the_whole(seed):
    data, rng = random_layered_file(seed), np.random.default_rng(seed)
    for reduce in 1, 2, 8:
        whole = bkmref.decode(data, reduce=reduce)
        info = bkmref.info(data)
        for _ in range(6):
            left, top = rng.integers([info.width, info.height])
            right, bottom = rng.integers([left, top], [info.width, info.height]) + 1
            part = whole[top // reduce : -(-bottom // reduce), left // reduce : -(-right // reduce)]
            np.testing.assert_array_equal(
                bkmref.decode(data, crop=(left, top, right, bottom), reduce=reduce), part
            )


@pytest.mark.parametrize("reduce", [2, 4, 8, 512])
def test_a_reduction_looks_like_the_picture(reduce):
    pixels = picture(250, 330)
    assert bkmref.psnr(average(pixels, reduce), bkmref.decode(bkmref.encode(pixels), reduce=reduce)) > 34


@pytest.mark.parametrize("share", [0.002, 0.02])
@pytest.mark.parametrize("reduce", [2, 8])
def test_a_reduced_star_field_keeps_its_brightness(share, reduce):
    rng = np.random.default_rng(0)
    stars = ((rng.random((256, 256)) < share) * rng.integers(100, 256, (256, 256))).astype(np.uint8)
    reduced = bkmref.decode(bkmref.encode(stars), reduce=reduce)
    assert reduced.mean() == pytest.approx(stars.mean(), rel=0.15, abs=0.15)


@pytest.mark.parametrize("seed", range(40))
def test_backends_agree_on_damage_behind_a_correct_checksum(seed):
    file, rng = container.read(random_layered_file(100 + seed % 5)), np.random.default_rng(seed)
    body = bytearray(file.parts["colour"].body)
    body[int(len(body) * rng.random() ** 2)] ^= 1 << rng.integers(8)
    damaged = container.write(file.header, {"colour": bytes(body)})

    def outcome():
        try:
            return bkmref.decode(damaged)
        except bkmref.Error as error:
            return str(error)

    same_on_every_variant(outcome)


def test_a_damaged_section_is_named():
    file = container.read(bkmref.encode(picture(64, 64), quality=90))
    body = bytearray(file.parts["colour"].body)
    body[-30] ^= 4
    with pytest.raises(bkmref.InvalidFileError, match=r"tile 0 of layer 0, .*byte \d+, clause"):
        bkmref.decode(container.write(file.header, {"colour": bytes(body)}))


def test_the_sheet_shows_where_the_bits_went():
    from bkmref import sheet

    pixels = np.full((128, 128), 128, np.uint8)
    pixels[96:, 96:] = np.random.default_rng(0).integers(256, size=(32, 32))
    heat = sheet.draw(bkmref.encode(pixels))[12:-12, -652:-12].mean(2)
    assert heat[-150:, -150:].mean() > 3 * heat[:300, :300].mean()
