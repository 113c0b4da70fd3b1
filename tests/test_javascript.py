"""The second decoder, under Node and in a browser."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
FOLDER = ROOT / "conformance" / "javascript"
SAMPLE = FOLDER / re.search(r'const SAMPLE = "(.*)"', (FOLDER / "index.html").read_text("utf-8"))[1]

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not on PATH")
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")


def run(*command):
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)


def bkmref(*arguments):
    result = run(sys.executable, "-m", "bkmref", *arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@needs_node
def test_passes_the_whole_suite():
    decoder = shlex.join(["node", str(FOLDER / "cli.mjs"), "{input}", "{output}"])
    files = json.loads((ROOT / "conformance" / "manifest.json").read_bytes())["files"]
    assert f" {len(files)} pass" in bkmref("conformance", "conformance/", "--decoder", decoder)


@needs_node
@pytest.mark.parametrize(
    ("damage", "code", "message"),
    [
        (lambda data: data[:-1], 1, "checksum is cut short"),
        (lambda data: data[:4] + b"\2" + data[5:], 4, "version 2 is unsupported"),
    ],
)
def test_refuses_with_one_line_and_no_output(tmp_path, damage, code, message):
    (tmp_path / "in.bkm").write_bytes(damage(SAMPLE.read_bytes()))
    result = run("node", FOLDER / "cli.mjs", tmp_path / "in.bkm", tmp_path / "out.pam")
    assert result.returncode == code
    [line] = result.stderr.splitlines()
    assert message in line
    assert not (tmp_path / "out.pam").exists()


@needs_node
def test_a_damaged_standard_book_is_no_refusal(tmp_path):
    copy = shutil.copytree(FOLDER, tmp_path / "conformance" / "javascript")
    (tmp_path / "spec").mkdir()
    (tmp_path / "spec" / "book-1.bkb").write_bytes((ROOT / "spec" / "book-1.bkb").read_bytes()[:-1])
    result = run("node", copy / "cli.mjs", SAMPLE, tmp_path / "out.pam")
    assert result.returncode == 3
    assert "the standard book is damaged" in result.stderr


# Plays the user: waits for the sample, perhaps picks a file, and reports what the viewer then says. Chromium
# takes its screenshot when this page has loaded, which the image holds back until the report is in.
USER = """<!doctype html><meta charset="utf-8"><body style="margin: 0">
<iframe src="/conformance/javascript/" width="1000" height="900" style="border: 0"></iframe><img src="/hold">
<script>
document.querySelector("iframe").onload = async ({ target }) => {
  const [picker, status, canvas] = ["picker", "status", "picture"].map((id) =>
    target.contentDocument.getElementById(id));
  const settled = async () => { while (!status.className) await new Promise((go) => setTimeout(go, 20)); };
  await settled();
  const picked = PICKED;
  if (picked) {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(picked.data)], picked.name));
    picker.files = transfer.files;
    status.className = "";
    picker.dispatchEvent(new Event("change"));
    await settled();
  }
  canvas.style.background = "black";
  const report = { text: status.textContent, box: canvas.getBoundingClientRect() };
  fetch("/report", { method: "POST", body: JSON.stringify(report) });
};
</script>"""


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/user":
            self.reply(USER.replace("PICKED", json.dumps(self.server.picked)).encode())
        elif self.path == "/hold":
            self.server.reported.wait(60)
            self.reply(b"")
        else:
            super().do_GET()

    def do_POST(self):
        self.server.report = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply(b"")
        self.server.reported.set()

    def reply(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(body)


def view(tmp_path, name=None, data=b""):
    """What the viewer says, and the screen's pixels where its picture is."""
    image = pytest.importorskip("PIL.Image")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --force-color-profile=srgb --window-size=1100,1100"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"  # Chromium does not start as root without it.
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=ROOT)) as server:
        server.picked = name and {"name": name, "data": list(data)}
        server.reported = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        paths = [f"--user-data-dir={tmp_path / 'profile'}", f"--screenshot={tmp_path / 'screen.png'}"]
        try:
            result = run("chromium", *flags.split(), *paths, f"http://127.0.0.1:{server.server_port}/user")
        finally:
            server.shutdown()
    assert server.reported.is_set(), result.stderr
    box = [int(server.report["box"][edge] + 0.5) for edge in ("left", "top", "right", "bottom")]
    with image.open(tmp_path / "screen.png") as screen:
        return server.report["text"], np.asarray(screen.convert("RGB").crop(box))


def enlarged(pixels):
    zoom = 480 // max(pixels.shape[:2])
    return pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)


@needs_chromium
def test_the_page_shows_its_sample(tmp_path):
    image = pytest.importorskip("PIL.Image")
    bkmref("decode", SAMPLE, tmp_path / "expected.png")
    text, shown = view(tmp_path)
    assert text.startswith(f"{SAMPLE.name}: ")
    with image.open(tmp_path / "expected.png") as expected:
        np.testing.assert_array_equal(shown, enlarged(np.asarray(expected.convert("RGB"))))


@needs_chromium
def test_the_page_shows_a_picked_file_and_keeps_its_name_as_text(tmp_path):
    grey, alpha = np.random.default_rng(0).integers(0, 65536, (2, 30, 50, 1))
    header = b"P7\nWIDTH 50\nHEIGHT 30\nDEPTH 2\nMAXVAL 65535\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\n"
    (tmp_path / "in.pam").write_bytes(header + np.dstack([grey, alpha]).astype(">u2").tobytes())
    bkmref("encode", tmp_path / "in.pam", tmp_path / "in.bkm", "--lossless")
    name = "<b>bold &amp; é.bkm"
    text, shown = view(tmp_path, name, (tmp_path / "in.bkm").read_bytes())
    assert text.startswith(f"{name}: 50 \N{MULTIPLICATION SIGN} 30, 16-bit grey and alpha, lossless")
    on_black = enlarged(np.repeat(grey / 257 * alpha / 65535, 3, axis=2))
    np.testing.assert_allclose(shown, on_black, atol=1.5)  # Grey, alpha and their product are each rounded.


@needs_chromium
def test_the_page_explains_a_refusal_and_drops_the_last_picture(tmp_path):
    text, shown = view(tmp_path, "<i>cut.bkm", SAMPLE.read_bytes()[:-1])
    assert re.fullmatch(r"<i>cut\.bkm: byte \d+: checksum is cut short \(clause 2\.5\)", text)
    assert shown.size == 0
