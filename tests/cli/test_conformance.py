import json
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bkmref import kernels
from bkmref.cli import main

ROOT = Path(__file__).resolve().parents[2]
SUITE = ROOT / "conformance"
VALID, INVALID = "valid/lossless/format-grey-8.", "invalid/lossless/signature"
PICTURE = (SUITE / f"{VALID}pam").read_bytes()
SAMPLES = PICTURE[-30:]


def script(source):
    """A decoder in Python, which has `write` for its output."""
    start = "import os, sys, time; write = open(sys.argv[2], 'wb').write; "
    return shlex.join([sys.executable, "-Ic", start + source]) + " {input} {output}"


def run(capsys, *arguments, suite=SUITE):
    code = main(["conformance", str(suite), *map(str, arguments)])
    return code, *capsys.readouterr()


@pytest.mark.parametrize(
    ("match", "source", "verdict", "detail"),
    [
        (VALID, f"write({PICTURE!r})", "pass", ""),
        (VALID, f"write({b'P5 6 5 255 ' + SAMPLES!r})", "pass", ""),
        (
            VALID,
            f"write({PICTURE[:-8] + bytes([PICTURE[-8] ^ 1]) + PICTURE[-7:]!r})",
            "wrong pixels",
            "x=4, y=3",
        ),
        (VALID, f"write({b'P5 5 6 255 ' + SAMPLES!r})", "wrong pixels", "5x6x1 of 8 bits, not 6x5x1"),
        (VALID, f"write({PICTURE[:-1]!r})", "wrong pixels", "truncated"),
        (VALID, "write(b'GIF')", "wrong pixels", "not a PAM"),
        (VALID, "os.remove(sys.argv[2])", "wrong pixels", "no output"),
        ("tiles-largest", "write(b'P5 1025 1024 255 ' + bytes(1025 * 1024))", "wrong pixels", "x=1024, y=0"),
        (VALID, "sys.exit('no')", "wrongly refused", "no"),
        (VALID, "sys.exit(4)", "unsupported", ""),
        (VALID, f"write({PICTURE!r}); sys.exit(3)", "crash", "exit code 3"),
        (INVALID, "sys.exit('error: bad signature')", "pass", "bad signature"),
        (INVALID, "sys.exit(4)", "pass", ""),
        (INVALID, "pass", "wrongly accepted", "invalid"),
        (INVALID, "os.kill(os.getpid(), 9)", "crash", "signal 9"),
        (INVALID, "[][0]", "crash", "IndexError"),
        (INVALID, "sys.exit('==7==ERROR: AddressSanitizer: heap-buffer-overflow')", "crash", "heap-buffer"),
        (INVALID, "sys.exit('Exception in thread \"main\" java.lang.Error')", "crash", "java.lang.Error"),
    ],
)
def test_each_verdict(capsys, match, source, verdict, detail):
    code, out, _ = run(capsys, "--decoder", script(source), "--match", match, "--json")
    report = json.loads(out)
    (result,) = report["decoders"][0]["files"]
    assert result["verdict"] == verdict and detail in result["detail"]
    assert (code, report["passed"]) == ((0, True) if verdict == "pass" else (1, False))


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize("source", ["null.x", "throw 'text'", "Promise.reject(new RangeError())"])
def test_an_uncaught_error_in_node_is_a_crash(capsys, source):
    command = shlex.join(["node", "-e", source, "{input}", "{output}"])
    assert run(capsys, "--decoder", command, "--match", INVALID)[1].startswith("crash: ")


def test_a_timeout_ends_the_decoders_children_too(capsys, tmp_path):
    late = f"os.fork() or (time.sleep(1), open({str(tmp_path / 'late')!r}, 'w')); time.sleep(60)"
    code, out, _ = run(capsys, "--decoder", script(late), "--match", INVALID, "--timeout", 0.3)
    assert code == 1 and out.startswith("timeout: ")
    time.sleep(1)
    assert not list(tmp_path.iterdir())


def test_only_what_is_allowed_may_be_unsupported_and_junit_says_so(capsys, tmp_path):
    arguments = "--decoder", script("print('\\0<&'); sys.exit(4)"), "--allow-unsupported", "lzma"
    assert run(capsys, *arguments, "--match", "lzma-one-row")[0] == 0
    junit = "--junit", tmp_path / "results.xml"
    assert run(capsys, *arguments, "--match", "one-row", "--profile", "classic", *junit)[0] == 1
    (suite,) = ElementTree.parse(junit[1]).getroot()
    assert [suite.get(name) for name in ("tests", "failures", "skipped", "errors")] == ["2", "1", "1", "0"]
    assert "<&" in suite.find("*/failure").get("message")
    assert "--force" in run(capsys, *arguments, *junit)[2]


def test_no_shell_runs_the_command(capsys, folder):
    command = script("sys.exit(sys.argv[3:] != ['$HOME', '>', 'made', ';'])") + " $HOME > made ;"
    assert run(capsys, "--decoder", command, "--match", INVALID)[1].startswith("wrongly accepted")
    assert not list(folder.iterdir())


def test_without_a_decoder_both_backends_are_checked(capsys):
    code, out, _ = run(capsys, "--match", "format")
    names = ["python", *(f"c ({isa})" for isa in kernels.instruction_sets())]
    assert (code, out.splitlines()) == (0, [f"{name}: passed: 24 pass" for name in names])


@pytest.mark.parametrize(
    "match", ["layered/hidden-rgb-alpha-16", "classic/version-2", "lossless/limit-pixels"]
)
def test_our_own_command_keeps_the_contract(match):
    decoder = shlex.join([sys.executable, "-m", "bkmref", "decode", "{input}", "{output}"])
    command = [sys.executable, "-m", "bkmref", "conformance", SUITE, "--decoder", decoder, "--match", match]
    assert subprocess.check_output(command, cwd=ROOT).endswith(b"passed: 1 pass\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--decoder", "cat {input}"], "needs {output}"),
        (["--decoder", ""], "needs {input}"),
        (["--decoder", "cat '{input} {output}"], "cannot be split"),
        (["--decoder", "no-such-decoder {input} {output}"], "is not found"),
        (["--match", "no such file"], "no file"),
    ],
)
def test_a_wrong_command_line_gets_one_line(capsys, arguments, message):
    code, out, error = run(capsys, *arguments)
    assert code and not out and message in error and error.count("\n") == 1


def test_a_missing_or_damaged_suite_is_not_blamed_on_the_decoder(capsys, tmp_path):
    assert "has no manifest.json" in run(capsys, suite=tmp_path)[2]
    (tmp_path / "manifest.json").write_text("[]")
    assert "is not the suite's manifest" in run(capsys, suite=tmp_path)[2]
    entry = json.loads((SUITE / "manifest.json").read_bytes())["files"][0] | {"path": "changed.bkm"}
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 1, "files": [entry]}))
    (tmp_path / "changed.bkm").write_bytes(b"other")
    assert "the suite is damaged" in run(capsys, suite=tmp_path)[2]
