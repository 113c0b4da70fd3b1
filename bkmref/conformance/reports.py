"""Results as text, JSON and JUnit XML. `runs` has each decoder's results under its name."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

from bkmref.conformance.verdicts import Result, Verdict

Runs = Mapping[str, Sequence[Result]]


def explanation(result: Result) -> str:
    entry = result.entry
    return f"{result.detail or 'no message'} ({entry.about}; clause {', '.join(entry.clauses)})"


def summary(results: Sequence[Result]) -> str:
    counts = ", ".join(f"{count} {verdict}" for verdict, count in _counts(results).items() if count)
    return f"{'FAILED' if any(result.failed for result in results) else 'passed'}: {counts}"


def as_json(runs: Runs) -> dict[str, Any]:
    return {
        "passed": not any(result.failed for results in runs.values() for result in results),
        "decoders": [
            {"decoder": name, "counts": _counts(results), "files": list(map(_record, results))}
            for name, results in runs.items()
        ],
    }


def as_junit(runs: Runs) -> bytes:
    """Crashes and timeouts are errors, and what a decoder may leave out is skipped."""
    root = ElementTree.Element("testsuites")
    for name, results in runs.items():
        suite = ElementTree.SubElement(root, "testsuite", name=_xml_text(name), tests=str(len(results)))
        for result in results:
            names = {"classname": result.entry.profile, "name": _xml_text(result.entry.path)}
            case = ElementTree.SubElement(suite, "testcase", names, time=f"{result.seconds:.3f}")
            if result.verdict is not Verdict.PASS:
                died = result.verdict in (Verdict.CRASH, Verdict.TIMEOUT)
                tag = "error" if died else "failure" if result.failed else "skipped"
                ElementTree.SubElement(
                    case, tag, message=_xml_text(f"{result.verdict}: {explanation(result)}")
                )
        for attribute, tag in ("failures", "failure"), ("errors", "error"), ("skipped", "skipped"):
            suite.set(attribute, str(len(suite.findall(f"*/{tag}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def _counts(results: Sequence[Result]) -> dict[str, int]:
    counts = Counter(result.verdict for result in results)
    return {verdict.value: counts[verdict] for verdict in Verdict}


def _record(result: Result) -> dict[str, Any]:
    return {
        "path": result.entry.path,
        "verdict": result.verdict.value,
        "failed": result.failed,
        "detail": result.detail,
        "clauses": result.entry.clauses,
        "seconds": round(result.seconds, 4),
    }


def _xml_text(text: str) -> str:
    """XML cannot hold control characters, even as entities."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text)
