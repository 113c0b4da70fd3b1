"""What encode and decode share: IN [OUT], many files into a folder, and the summary."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from bkmref.cli import console, options
from bkmref.cli.console import Exit, UsageError
from bkmref.errors import describe

if TYPE_CHECKING:
    from bkmref.bulk import Result
    from bkmref.convert import Converted


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s IN [OUT] [options]\n       %(prog)s IN... --output-dir DIR [options]"
    parser.add_argument("paths", nargs="+", metavar="IN", help="files or folders; - is a pipe, in or out")
    parser.add_argument("-o", "--output", metavar="OUT", help="the same as OUT")
    parser.add_argument(
        "-d", "--output-dir", metavar="DIR", help="convert every IN into DIR; run it again to resume"
    )
    options.add(parser, "--force", "--threads", "--scheduler", "--max-pixels", "--json", "--quiet")


def settle_paths(arguments: Namespace) -> None:
    """Leaves the inputs in `paths`, and at most one of `output` and `output_dir` set."""
    if arguments.output and arguments.output_dir:
        raise UsageError("give --output or --output-dir, not both")
    if len(arguments.paths) == 2 and not (arguments.output or arguments.output_dir):
        arguments.output = arguments.paths.pop()
    several = len(arguments.paths) > 1 or os.path.isdir(arguments.paths[0])
    if arguments.output and (arguments.output.endswith(os.sep) or os.path.isdir(arguments.output)):
        arguments.output, arguments.output_dir = None, arguments.output
    if several and not arguments.output_dir:
        raise UsageError("a folder, or more than one input, needs --output-dir DIR")
    if arguments.output_dir and options.PIPE in arguments.paths:
        raise UsageError("a pipe has no name to use in a folder; give an output file")


def convert_one(
    arguments: Namespace,
    function: "partial[Converted]",
    suffix: str,
    summary: Callable[[dict[str, Any]], str],
) -> int:
    from bkmref import batch

    (source,) = arguments.paths
    target = arguments.output or (source if source == options.PIPE else os.path.splitext(source)[0] + suffix)
    data = options.read_input(source)
    options.check_output(target, ["/dev/stdin" if source == options.PIPE else source], arguments.force)
    function = partial(function, threads=arguments.threads)
    # Even one file is converted on another thread, which leaves this one free to answer Ctrl-C.
    with options.executor(arguments) as executor, options.naming(source):
        (outcome,) = batch.map_items(function, [data], executor=executor, threads=1)
        converted = outcome.result()
    options.write_output(target, converted.data)
    if arguments.json:
        report = {"input": source, "output": target, **converted.report}
        print(console.to_json(report), file=sys.stderr if target == options.PIPE else sys.stdout)
    elif not arguments.quiet:
        console.say(f"{target}: {summary(converted.report)}")
    return Exit.OK


def convert_many(arguments: Namespace, function: "partial[list[Result]]") -> int:
    with (
        options.executor(arguments) as executor,
        console.progress_bar(arguments.output_dir, quiet=arguments.quiet) as progress,
    ):
        shared = {"force": arguments.force, "threads": arguments.threads, "progress": progress}
        results = function(arguments.paths, arguments.output_dir, executor=executor, **shared)
    for result in results:
        if result.error:
            console.warn(console.about(result.source, result.error))
    counts = Counter(result.status for result in results)
    if arguments.json:
        totals = {status: counts[status] for status in ("written", "skipped", "failed")}
        console.print_json({**totals, "files": [_entry(result) for result in results]})
    elif not arguments.quiet:
        console.say(f"{arguments.output_dir}: {_totals(results, counts)}")
    if not counts["failed"]:
        return Exit.OK
    return Exit.PARTIAL if counts["failed"] < len(results) else Exit.FAILED


def _entry(result: "Result") -> dict[str, Any]:
    error = {"error": describe(result.error)} if result.error else {}
    return {
        "input": result.source,
        "output": result.target,
        "status": result.status,
        **result.report,
        **error,
    }


def _totals(results: "list[Result]", counts: Counter[str]) -> str:
    reports = [result.report for result in results if result.report]
    text = f"{len(reports)} written"
    if reports:
        before, after = (sum(report[key] for report in reports) for key in ("input_size", "size"))
        text += f", {after:,} bytes from {before:,} ({after / before:.1%})"
    if (lowest := min((report.get("psnr", 1000) for report in reports), default=1000)) < 1000:
        text += f", lowest PSNR {lowest:.2f} dB"
    for status, phrase in (("skipped", "done before"), ("failed", "failed")):
        text += f"; {counts[status]} {phrase}" if counts[status] else ""
    return text
