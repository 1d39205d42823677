"""Comparing two versions of a contract, beside datacontract-cli."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import STUDIO, peer, process, public_data, report, side_by_side
from studio.document import Document

EXAMPLE = "odcs-examples/postgresql-adventureworks-contract.odcs.yaml"
CHANGES = {"column removed", "rule added: unique", "table removed"}


def edited(document):
    return (
        document.remove(("schema", 3, "properties", 2))
        .set(("schema", 10, "properties", 1, "unique"), True)
        .remove(("schema", 20))
    )


def two_files(folder, rounds):
    example = Document.load(public_data() / EXAMPLE)
    old, new = example.save(folder / "old.odcs.yaml").path, edited(example).save(folder / "new.odcs.yaml").path
    found = json.loads(process(*STUDIO, "diff", old, new, "--format", "json").output)
    if {change["message"] for change in found["changes"]} != CHANGES:
        sys.exit(f"studio found other changes: {found['changes']}")
    theirs = [peer("datacontract"), "breaking", old, new]
    if example.get(("schema", 20, "name")) not in (output := process(*theirs).output):
        sys.exit(f"datacontract did not see the removed table:\n{output}")
    contenders = {
        "studio": lambda: process(*STUDIO, "diff", old, new),
        "datacontract breaking": lambda: process(*theirs),
    }
    report(f"Compare {len(example.text.splitlines()):,} lines with an edited copy", side_by_side(contenders, rounds))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        two_files(Path(folder), arguments.rounds)


if __name__ == "__main__":
    main()
