"""Contracts that are valid but for a few lines, put at one depth or another."""

from textwrap import indent

from tests.support.contracts import contract


def at_root(lines, version="v3.1.0"):
    return contract("", version).text + _block(lines, 0)


def in_server(lines, version="v3.1.0"):
    first, _, rest = lines.partition("\n")
    return at_root(f"servers:\n  - {first}\n{_block(rest, 4)}    server: main", version)


def in_table(lines, version="v3.1.0"):
    return at_root("schema:\n  - name: parcels", version) + _block(lines, 4)


def in_column(lines, logical="integer", version="v3.1.0"):
    typed = f"\n    logicalType: {logical}" if logical else ""
    return in_table(f"properties:\n  - name: weight{typed}", version) + _block(lines, 8)


def in_rule(lines, version="v3.1.0"):
    return in_column(f"quality:\n  - {indent(lines, '    ').lstrip()}", version=version)


def marked_line(text):
    return text[: text.index("#!")].count("\n") + 1


def _block(lines, spaces):
    return indent(lines.rstrip("\n") + "\n", " " * spaces) if lines else ""
