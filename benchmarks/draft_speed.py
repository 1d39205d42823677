"""Drafting the benchmark table beside Soda verifying it, then a wide table and a schema of many tables.

The last two have no peer, so each stands beside our own verification of the contract that it drafts.
"""

import argparse

from benchmarks.harness import STUDIO, peer, process, report, side_by_side
from benchmarks.orders import bench

# The kinds of column that a wide table and a schema are made of. `{k}` makes each one differ.
KINDS = {
    "amount": "round((1 + (i * 7919 + {k}) % 9973) / 10.0, 2)",
    "status": "(ARRAY['new', 'open', 'closed'])[1 + (i + i / (2 + {k})) % 3]",
    "code": "'AB-' || lpad(((i * 31 + {k}) % 5000)::text, 5, '0')",
    "quantity": "CASE WHEN (i + {k}) % 17 > 0 THEN 1 + (i + {k}) % 9 END",
    "remark": "CASE WHEN (i + {k}) % 3 = 0 THEN 'a few words on row ' || i END",
    "active": "(i + {k}) % 4 = 0",
}


def create(table, rows, columns):
    kinds = list(KINDS.items()) * columns
    more = ", ".join(f"{sql.format(k=k)} AS c{k}_{name}" for k, (name, sql) in enumerate(kinds[: columns - 2]))
    arrived = f"now() - interval '90 days' * (1 - i::float8 / {rows})"
    numbers = f"generate_series(1::bigint, {rows}) AS i"
    return f"CREATE TABLE {table} AS SELECT i AS id, {arrived} AS created_at, {more} FROM {numbers}; ANALYZE {table};"


def compare(title, made, schema, rival, rounds):
    file, peaks = made.folder / f"{schema}.odcs.yaml", []

    def draft():
        done = process(*STUDIO, "draft", "--db", made.url, "--schema", schema, "-o", file, "--force")
        assert done.status == 0, done.output
        peaks.append(done.peak_mib)

    def verify():
        done = process(*STUDIO, "verify", file, "--db", made.url)
        assert done.status == 0, done.output

    report(title, side_by_side({"studio draft": draft, **(rival or {"studio verify": verify})}, rounds), "studio draft")
    print(f"  peak memory of drafting {max(peaks):,.0f} MiB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="of the benchmark table; 0 leaves it out")
    parser.add_argument("--columns", type=int, default=300, help="of the wide table, which has 20,000 rows")
    parser.add_argument("--tables", type=int, default=200, help="in the schema, each of 12 columns and 2,000 rows")
    parser.add_argument("--rounds", type=int, default=3)
    sizes = parser.parse_args()
    with bench(sizes.rows) as made:

        def soda():
            done = process(peer("soda"), "contract", "verify", "-ds", made.soda_source, "-c", made.soda_contract)
            assert done.status == 1, done.output  # three of its checks fail on this table

        if sizes.rows:
            compare(f"{sizes.rows:,} rows", made, "public", {"soda contract verify": soda}, sizes.rounds)
        if sizes.columns:
            made.run("CREATE SCHEMA wide; " + create("wide.facts", 20_000, sizes.columns))
            compare(f"{sizes.columns:,} columns", made, "wide", None, min(sizes.rounds, 2))
        if sizes.tables:
            made.run("CREATE SCHEMA many")
            for number in range(sizes.tables):
                made.run(create(f"many.table_{number}", 2000, 12))
            compare(f"{sizes.tables:,} tables", made, "many", None, 1)


if __name__ == "__main__":
    main()
