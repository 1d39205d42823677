from studio.document.numbers import json_text
from studio.verify import Report


def render(report: Report) -> str:
    return json_text(report.to_json()) + "\n"
