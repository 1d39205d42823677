"""The report as JUnit XML: a suite for each table, and a case for each rule."""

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
    contract_ids: dict[str, int] = {}
    suites: dict[str, list[Element]] = defaultdict(list)
    for problem in report.problems:
        case = _extra_case(problem.file or "contract", f"line {problem.line}: {problem.code}", "error", problem.message)
        suites["The contract itself"].append(case)
    if report.checked_nothing:
        suites["The run"].append(_extra_case("studio", "something was checked", "error", "Nothing was checked."))
    for result in report.results:
        name = ".".join(filter(None, (result.contract.name, result.table)))
        suites[name].append(_case(result, report.strict))
        contract_ids[name] = id(result.contract)
    for each in run.left_out if run else ():
        suites["The run"].append(_extra_case("studio", each, "skipped", "Left out."))
    for name, cases in suites.items():
        suite = SubElement(root, "testsuite", name=name)
        if run:
            _describe(suite, replace(run, targets=targets.get(contract_ids.get(name, 0), ()), left_out=()))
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


def _extra_case(classname: object, name: str, tag: str, message: str) -> Element:
    """A test case that is not a rule."""
    case = Element("testcase", classname=str(classname), name=name)
    SubElement(case, tag, message=message)
    return case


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
