"""Small contracts for tests."""

from textwrap import dedent

from studio.document import Document


def contract(body, version="v3.1.0", path=None):
    """A valid header, then the body."""
    header = f"apiVersion: {version}\nkind: DataContract\nid: test\nversion: 1.0.0\nstatus: active\n"
    return Document(header + dedent(body).lstrip("\n"), path)


def outcomes(report):
    """Each result's outcome by id, without the column types that passed."""
    return {r.id: r.outcome.value for r in report.results if r.kind != "type" or r.outcome != "pass"}
