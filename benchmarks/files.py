"""The benchmark table as Parquet and CSV, beside datacontract-cli, with the same verdicts."""

import argparse
import json
import re

import duckdb

from benchmarks.harness import STUDIO, peer, process, report, side_by_side
from benchmarks.orders import bench
from studio.document import Document


def write_files(table):
    """Export the table, and give each file a contract that both tools can run."""
    import psycopg2

    csv = table.folder / "orders.csv"
    with psycopg2.connect(table.url) as connection, connection.cursor() as cursor, csv.open("w") as file:
        cursor.copy_expert("COPY orders TO STDOUT WITH (FORMAT csv, HEADER)", file)
    connection.close()
    types = {"customer_id": "INTEGER", "quantity": "INTEGER", "amount": "DECIMAL(12, 2)"}
    duckdb.sql(f"COPY (FROM read_csv('{csv}', types = {types})) TO '{csv.with_suffix('.parquet')}'")
    # datacontract-cli cannot match `timestamptz` in a file.
    contract = Document.load(table.contract).remove(("schema", 0, "properties", 11, "physicalType"))
    for format_ in ("parquet", "csv"):
        server = {"server": "files", "type": "local", "path": str(csv.with_suffix(f".{format_}")), "format": format_}
        yield format_, contract.set(("servers",), [server]).save(table.folder / f"{format_}.odcs.yaml").path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 2_000_000])
    for rows in parser.parse_args().rows:
        with bench(rows) as table:
            for format_, contract in write_files(table):
                ours, theirs = [*STUDIO, "verify", contract], [peer("datacontract"), "test", contract]
                verified = process(*ours, "--format", "json")
                failed = {r["column"] for r in json.loads(verified.output)["results"] if r["outcome"] != "pass"}
                theirs_failed = set(re.findall(r"^[0-9]+\) (\w+) Check", process(*theirs).output, re.MULTILINE))
                assert failed == theirs_failed, (failed, theirs_failed)
                contenders = {
                    "studio": lambda command=ours: process(*command),
                    "datacontract": lambda command=theirs: process(*command),
                    "studio draft": lambda file=table.folder / f"orders.{format_}": process(
                        *STUDIO, "draft", "--db", file
                    ),
                }
                title = f"{format_}, {rows:,} rows; failing: {sorted(failed)}; our peak {verified.peak_mib:.0f} MiB"
                report(title, side_by_side(contenders, rounds=7))


if __name__ == "__main__":
    main()
