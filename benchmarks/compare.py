"""Comparing a long contract with an edited copy, against `datacontract breaking`; and what a history costs."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import STUDIO, peer, process, public_data, report, side_by_side
from benchmarks.orders import bench
from studio.contract import measures as m
from studio.contract import read_contract
from studio.document import Document
from studio.sources import open_source
from studio.verification import Options
from studio.verification.history.rebuild import history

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


def daily_history(rows, rounds):
    with bench(rows) as database:
        database.run("UPDATE orders SET created_at = now() - random() * interval '90 days'")
        database.run("VACUUM FULL ANALYZE orders")
        contract, source = read_contract(Document.load(database.contract)), open_source(database.url)
        by_row = [rule for rule in contract.rules if isinstance(rule.measure, m.ValueMeasure)]

        def rebuilt(rules):
            found = history(contract, rules, source, Options())
            if found.errors or not all(found.failed_days(rule) for rule in rules):
                sys.exit(f"The history is not complete: {found.errors}")

        contenders = {
            "one rule": lambda: rebuilt(by_row[:1]),
            f"{len(by_row)} rules together": lambda: rebuilt(by_row),
            f"{len(by_row)} rules, one at a time": lambda: [rebuilt([rule]) for rule in by_row],
        }
        report(f"90 days of history on {rows:,} rows in PostgreSQL", side_by_side(contenders, rounds), ours="one rule")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rows", type=int, default=200_000, help="for the history; 0 leaves it out")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        two_files(Path(folder), arguments.rounds)
    if arguments.rows:
        daily_history(arguments.rows, arguments.rounds)


if __name__ == "__main__":
    main()
