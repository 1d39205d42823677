from studio.document.numbers import json_text
from studio.verification import Report


def render(report: Report) -> str:
    return json_text(report.to_json()) + "\n"
