"""Checks a decoder against the conformance suite. Without --decoder it checks bkmref's own two backends.

The decoder gets a .bkm file and the path of a PAM or binary PNM file to write. It exits with 0 when it has
done so, with 1 to refuse the file, and with 4 if it does not support it. Anything else is a crash.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bkmref import kernels, output
from bkmref.arguments import check_number
from bkmref.cli import console, options
from bkmref.cli.console import Exit, UsageError
from bkmref.conformance import decoders, manifest, reports
from bkmref.conformance.verdicts import Result, check
from bkmref.container import PROFILES
from bkmref.parallel import map_threads, thread_count

EXAMPLES = """
bkmref conformance conformance/
bkmref conformance conformance/ --decoder 'mydecoder {input} {output}'
bkmref conformance conformance/ --decoder 'mydecoder {input} {output}' --profile lossless --match linear
bkmref conformance conformance/ --decoder 'mydecoder {input} {output}' --allow-unsupported lzma
"""


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("suite", type=Path, metavar="SUITE", help="the conformance/ folder of bkmref's source")
    add("--decoder", metavar="COMMAND", help="a command with {input} and {output}; no shell runs it")
    add("--profile", action="append", choices=PROFILES, help="only this profile's files; can be repeated")
    add("--match", default="", metavar="TEXT", help="only files with this text in their path")
    add(
        "--allow-unsupported",
        action="append",
        default=[],
        choices=("lzma", *PROFILES),
        help="exit code 4 is no failure for files that need this; can be repeated",
    )
    add("--timeout", type=float, default=60, metavar="SECONDS", help="for COMMAND on one file (default: 60)")
    add("--junit", type=Path, metavar="FILE", help="also write the results as JUnit XML")
    options.add(parser, "--json", "--force", "--threads", "--quiet")


def run(arguments: Namespace) -> int:
    suite = manifest.load(arguments.suite)
    entries = [
        entry
        for entry in suite.entries
        if entry.profile in (arguments.profile or PROFILES) and arguments.match in entry.path
    ]
    if not entries:
        raise UsageError("no file of the suite fits --profile and --match")
    if arguments.junit:
        output.check_output(arguments.junit, force=arguments.force)
    threads, runs = thread_count(arguments.threads), {}

    def check_all(name: str, decoder: decoders.Decoder, threads: int) -> None:
        done: list[manifest.Entry] = []

        def check_one(entry: manifest.Entry) -> Result:
            result = check(suite, entry, decoder, arguments.allow_unsupported)
            done.append(entry)
            progress(len(done), len(entries))
            return result

        with console.progress_bar("checking", quiet=arguments.quiet) as progress:
            runs[name] = map_threads(check_one, entries, threads)
        if not arguments.json:
            _print_results(name, runs[name], arguments.quiet)

    if arguments.decoder is not None:
        timeout = check_number("--timeout", arguments.timeout, 0.001, 10**6)
        with decoders.Program(arguments.decoder, timeout) as program:
            check_all(arguments.decoder, program, threads)
    else:
        if not kernels.instruction_sets():
            console.warn("the C module is not built, so only the Python backend is checked")
        for variant in "python", *kernels.instruction_sets():
            with kernels.use(variant):
                check_all("python" if variant == "python" else f"c ({variant})", decoders.library, 1)
    report = reports.as_json(runs)
    if arguments.junit:
        output.write_file(arguments.junit, reports.as_junit(runs))
    if arguments.json:
        console.print_json(report)
    return Exit.OK if report["passed"] else Exit.FAILED


def _print_results(name: str, results: list[Result], quiet: bool) -> None:
    lines = [f"{r.verdict}: {r.entry.path}: {reports.explanation(r)}" for r in results if r.failed]
    for line in lines if quiet else [*lines, f"{name}: {reports.summary(results)}"]:
        print(console.printable(line), flush=True)
