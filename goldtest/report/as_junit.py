"""`--junit-xml`"""

from __future__ import annotations

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from goldtest.failure_text import printable
from goldtest.report.text import headline
from goldtest.result import Report, Result, Status

_ELEMENTS = {
    Status.XFAIL: "skipped",
    Status.UNSUPPORTED: "skipped",
    Status.FAIL: "failure",
    Status.XPASS: "failure",
    Status.CRASH: "error",
    Status.TIMEOUT: "error",
    Status.ERROR: "error",
}


def render(report: Report) -> str:
    """The report as JUnit XML."""
    suite = Element("testsuite", name="goldtest", time=f"{report.seconds:.3f}")
    suite.extend([_case(result) for result in report.results])
    if report.not_run or report.interrupted:  # A dashboard would show half a run as green.
        stopped = SubElement(suite, "testcase", classname="goldtest", name="the whole run")
        message = f"the run was stopped, with {report.not_run} not run"
        SubElement(stopped, "error", type="STOPPED", message=message)
    suite.set("tests", str(len(suite)))
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    root = Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _case(result: Result) -> Element:
    file = printable(result.file)
    case = Element(
        "testcase",
        classname=file.removesuffix(".py").strip("/").replace("/", "."),
        name=printable(result.name) or file,
        file=file,
        line=str(result.line),
        time=f"{result.seconds:.3f}",
    )
    if tag := _ELEMENTS.get(result.status):
        verdict = SubElement(case, tag, type=result.status.value, message=headline(result))
        verdict.text = result.message
    elif result.warnings:
        SubElement(case, "system-err").text = result.message
    return case
