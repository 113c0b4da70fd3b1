import os

from bkmref import images


def test_pictures_are_found_by_name_or_content_and_the_rest_passed_over(folder):
    png = b"\x89PNG\r\n\x1a\n"
    pictures = {"B.JPG": b"", "a b/é.png": png, "no extension": png, "phone.heic": b"", "wrong.txt": png}
    others = {".DS_Store": b"\0\0\0\1Bud1", "._B.JPG": b"\0\5", ".git/x.png": png, "notes.txt": b"P1 is due"}
    for name, content in (pictures | others).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    os.mkfifo("pipe.png")
    os.symlink(folder, "a b/loop")
    assert images.find(folder) == [folder / name for name in pictures]


def test_a_subfolder_that_cannot_be_read_is_listed_and_spares_the_rest(folder, monkeypatch):
    def listdir(path, real=os.listdir):
        if path.name == "locked":
            raise PermissionError
        return real(path)

    (folder / "locked").mkdir()
    (folder / "z.png").touch()
    monkeypatch.setattr(os, "listdir", listdir)
    assert [path.name for path in images.find(folder)] == ["locked", "z.png"]
