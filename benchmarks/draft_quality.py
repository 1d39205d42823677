"""How drafted rules fare: false alarms on later, healthy draws of a table, and injected incidents that they catch.

A contract is drafted on one draw and used as it comes, with nothing checked or unchecked. Later draws have other
random numbers and more days. A rule raises a false alarm if it fails, warns or cannot run on any of them. An incident
is caught if a rule that is quiet on the healthy table speaks up. One that changes no row is not counted.
"""

import argparse
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

import duckdb

import studio
from benchmarks.draft_tables import HEALTHY, draw, incidents
from studio.contract import labels

DAYS_LATER = (9, 30, 75)


@dataclass
class Score:
    rules: int = 0
    alarms: list[str] = field(default_factory=list)
    injected: Counter = field(default_factory=Counter)
    missed: list[tuple[str, str]] = field(default_factory=list)


def changes_anything(file, query):
    with duckdb.connect(file) as connection:
        sides = f"(({query}) EXCEPT ALL ({HEALTHY})) UNION ALL (({HEALTHY}) EXCEPT ALL ({query}))"
        return connection.execute(f"SELECT EXISTS ({sides})").fetchone()[0]


def score(table, seed, folder, total):
    file = folder / f"{table.name}.duckdb"

    def load(query, *drawing):
        with duckdb.connect(file) as connection:
            if drawing:
                draw(connection, table, *drawing)
            connection.execute(
                f"CREATE OR REPLACE TABLE {table.name} AS SELECT * EXCLUDE (days_ago, row_no) FROM ({query})"
            )

    def speaking_up():
        # A changed type would give a change of unit away.
        results = [each for each in studio.verify(contract, file).results if each.kind != "type"]
        return len(results), {
            f"{labels.subject(r.rule)} {labels.describe(r.rule)}": r for r in results if r.outcome != "pass"
        }

    load(HEALTHY, seed)
    contract, alarms = studio.draft(file, table.name), {}
    for days in reversed(DAYS_LATER):
        load(HEALTHY, seed + 1000 * days, days)
        rules, noisy = speaking_up()
        alarms |= noisy
    total.rules += rules
    total.alarms += [f"{name}: {result.message}" for name, result in alarms.items()]
    for kind, what, query in incidents(table):
        if not changes_anything(file, query):
            continue  # such as a weekday table's Sunday
        load(query)
        total.injected[kind] += 1
        if speaking_up()[1].keys() <= noisy.keys():
            total.missed.append((kind, f"{table.name}: {what}"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", choices=("held_out", "tuning"), default="held_out")
    parser.add_argument("--seeds", type=int, default=2, help="how many times to draw each table")
    arguments = parser.parse_args()
    tables, total = import_module(f"benchmarks.draft_tables.{arguments.tables}").TABLES, Score()
    with tempfile.TemporaryDirectory() as folder:
        for table in tables:
            for seed in range(1, arguments.seeds + 1):
                score(table, seed, Path(folder), total)
    injected, missed = total.injected.total(), Counter(kind for kind, _ in total.missed)
    false_alarms, caught = len(total.alarms) / total.rules, 1 - len(total.missed) / injected
    print(f"{len(tables)} {arguments.tables} tables, drawn {arguments.seeds} times")
    print(f"  false alarms  {len(total.alarms)} of {total.rules} rules ({false_alarms:.1%}); the goal is at most 1%")
    print(f"  caught        {injected - len(total.missed)} of {injected} incidents ({caught:.1%}); the goal is 90%")
    for kind, count in total.injected.items():
        print(f"    {kind:<18}{count - missed[kind]:>4} of {count}")
    for alarm in total.alarms:
        print(f"  false alarm: {alarm}")
    for (kind, what), times in Counter(total.missed).items():
        print(f"  missed {times}×: {kind}, {what}")
    sys.exit(0 if false_alarms <= 0.01 and caught >= 0.9 else 1)


if __name__ == "__main__":
    main()
