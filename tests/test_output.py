import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import bkmref
from bkmref import output


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_older_file_and_nothing_else(folder, monkeypatch, failure):
    def fail(_):
        raise failure

    Path("old").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    for name in ("old", "new"):
        with pytest.raises(type(failure)):
            output.write_file(name, b"new")
    assert os.listdir() == ["old"] and Path("old").read_bytes() == b"old"


def test_replacing_keeps_permissions_and_links(folder):
    Path("private").touch(0o600)
    os.symlink("private", "link")
    output.write_file("link", b"new")
    assert Path("link").is_symlink() and Path("private").read_bytes() == b"new"
    assert stat.S_IMODE(os.stat("private").st_mode) == 0o600


def test_a_named_pipe_is_written_to_and_not_replaced(folder):
    os.mkfifo("pipe")
    output.check_output("pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(Path("pipe").read_bytes)
        output.write_file("pipe", b"data")
    assert received.result() == b"data" and Path("pipe").is_fifo()


def test_the_input_is_refused_under_any_name(folder):
    Path("input").touch()
    os.symlink("input", "soft")
    os.link("input", "hard")
    for name in ("input", folder / "input", "soft", "hard"):
        with pytest.raises(bkmref.Error, match="is the input"):
            output.check_output(name, ["input"], force=True)
