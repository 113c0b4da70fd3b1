from pathlib import Path

import numpy as np
import pytest
from support import picture

import bkmref
from bkmref import container, images, kernels
from bkmref.cli import main
from bkmref.layered.book import read_book, standard_book

pytestmark = pytest.mark.skipif(not kernels.instruction_sets(), reason="slow without the C module")


def weave(seed):
    """A kind of picture that photographs do not prepare a book for."""
    rng = np.random.default_rng(seed)
    patterns = np.random.default_rng(0).integers(2, size=(4, 4, 4)) * 120 + 60
    return patterns[rng.integers(4, size=(24, 24))].swapaxes(1, 2).reshape(96, 96).astype(np.uint8)


@pytest.fixture(scope="module")
def book():
    return bkmref.train(map(weave, range(4)), shapes=80, rounds=5, threads=1)


def test_training_is_repeatable_on_any_number_of_threads(book):
    assert bkmref.train(map(weave, range(4)), shapes=80, rounds=5, threads=3) == book
    assert len(read_book(book).shapes) == 80


def test_a_book_suits_its_own_kind_of_picture_and_travels_in_the_file(book):
    unseen = weave(99)
    own, standard = (bkmref.encode(unseen, min_psnr=35, book=choice) for choice in (book, None))
    assert bkmref.psnr(unseen, bkmref.decode(own)) >= 35
    assert bkmref.info(own).details["book"] == "carried"
    assert bkmref.info(own).parts["colour"] < 0.8 * bkmref.info(standard).parts["colour"]


def test_the_command_trains_on_a_folder_and_lists_what_it_cannot_read(tmp_path, capsys):
    images.write(tmp_path / "a.pgm", picture(9, 1, 1))
    images.write(tmp_path / "b.pam", picture(30, 30, 4, np.uint16))
    (tmp_path / "c.pgm").write_bytes(b"P5 9 9 255 ")
    output = str(tmp_path / "own.bkb")
    assert main(["train", str(tmp_path), output, "--shapes", "64", "--rounds", "1"]) == 3
    assert "c.pgm" in capsys.readouterr().err
    assert main(["encode", str(tmp_path / "a.pgm"), "--book", output]) == 0


def test_a_damaged_or_foreign_book_is_refused(book):
    for wrong in book[:-1], book[:900] + bytes([book[900] ^ 1]) + book[901:], b"P5 1 1 255 x", 7:
        with pytest.raises(bkmref.Error, match="book"):
            bkmref.encode(weave(0), book=wrong)


def test_shapes_must_fit_the_frequencies(book):
    file = container.read(bkmref.encode(weave(0)))
    parts = {"shapes": read_book(book).shapes_part, "colour": bytes(file.parts["colour"].body)}
    with pytest.raises(bkmref.InvalidFileError, match="80 shapes need"):
        bkmref.decode(container.write(file.header, parts))


def test_the_spec_holds_the_standard_book():
    assert (Path(__file__).parents[2] / "spec" / "book-1.bkb").read_bytes() == standard_book(1).to_bytes()
