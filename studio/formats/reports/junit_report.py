"""JUnit XML: a suite for each table, and a case for each rule."""

import re
from collections import defaultdict
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from studio.contract import labels, wording
from studio.formats.reports.sections import place
from studio.verification import Outcome, Report, Result, Run

_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def render(report: Report) -> str:
    run = report.run
    root = Element("testsuites", name=f"studio verify {run.limits if run else ''}".rstrip())
    targets = {id(target.contract): (target,) for target in run.targets} if run else {}
    owners: dict[str, int] = {}
    suites: dict[str, list[Element]] = defaultdict(list)
    for problem in report.problems:
        case = Element(
            "testcase", classname=str(problem.file or "contract"), name=f"line {problem.line}: {problem.code}"
        )
        SubElement(case, "error", message=problem.message)
        suites["The contract itself"].append(case)
    if report.checked_nothing:
        case = Element("testcase", classname="studio", name="something was checked")
        SubElement(case, "error", message="Nothing was checked.")
        suites["The run"].append(case)
    for result in report.results:
        name = ".".join(filter(None, (result.contract.name, result.table)))
        suites[name].append(_case(result, report.strict))
        owners[name] = id(result.contract)
    for each in run.left_out if run else ():
        case = Element("testcase", classname="studio", name=each)
        SubElement(case, "skipped", message="Left out.")
        suites["The run"].append(case)
    for name, cases in suites.items():
        suite = SubElement(root, "testsuite", name=name)
        if run:
            _describe(suite, replace(run, targets=targets.get(owners.get(name, 0), ()), left_out=()))
        suite.extend(cases)
    for element in (root, *root):
        for total, tag in {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}.items():
            element.set(total, str(len(element.findall(f".//{tag}"))))
    indent(root)
    xml = _NOT_IN_XML.sub("\ufffd", wording.printable(tostring(root, encoding="unicode")))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'


def _describe(suite: Element, run: Run) -> None:
    suite.set("timestamp", f"{run.started:%Y-%m-%dT%H:%M:%S}")
    properties = SubElement(suite, "properties")
    for label, text in (*run.facts(), *([("Not a full check", run.limits)] if run.limits else [])):
        SubElement(properties, "property", name=label, value=text)


def _case(result: Result, strict: bool) -> Element:
    name = f"{result.id}: {labels.describe(result.rule)}"
    case = Element("testcase", classname=labels.subject(result.rule), name=name)
    details = [result.message, result.owner and f"Owner: {result.owner}", place(result), result.measurement.sql]
    tag = {Outcome.FAIL: "failure", Outcome.ERROR: "error", Outcome.SKIPPED: "skipped"}.get(result.outcome)
    tag = "error" if strict and result.was_not_run else tag
    if tag or (strict and result.outcome is Outcome.WARN):
        SubElement(case, tag or "failure", message=result.message).text = "\n".join(filter(None, details))
    else:
        SubElement(case, "system-out").text = f"{result.outcome}: {result.message}"
    return case
