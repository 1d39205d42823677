"""Renders the report of a verification in a named format. Each `*_report` module has `render(report)`."""

from importlib import import_module

from studio.verification import Report

REPORT_FORMATS = ("text", "json", "junit", "markdown", "html", "github")


def render_report(report: Report, name: str) -> str:
    text: str = import_module(f"{__name__}.{name}_report").render(report)
    return text
