"""Verifying on PostgreSQL, as whole processes, beside Soda and datacontract-cli. All must find the same faults."""

import argparse
import json
import re
import sys

import yaml

from benchmarks import verify_shapes
from benchmarks.harness import STUDIO, peer, process, report, side_by_side
from benchmarks.orders import bench

PARTS = ["orders", *verify_shapes.SHAPES, "memory"]
MOST_MIB = 200
# Soda's command takes one table's contract, so many tables go through its Python API, in one process.
SODA_ON_EACH = """
import sys
from soda_core import configure_logging
from soda_core.contracts import verify_contract_locally
configure_logging(verbose=False)
for contract in sys.argv[2:]:
    verify_contract_locally(data_source_file_path=sys.argv[1], contract_file_path=contract)
"""


def studio_faults(made, contract):
    written = made.folder / "studio.json"
    written.unlink(missing_ok=True)
    finished = process(*STUDIO, "verify", contract, "--db", made.url, "--format", "json", "-o", written)
    if finished.status > 1:
        sys.exit(f"studio could not verify {contract}:\n{finished.output}")
    failed = [result for result in json.loads(written.read_text())["results"] if result["outcome"] == "fail"]
    return sorted((result["column"] or "", result["value"]) for result in failed), finished.peak_mib


def soda_faults(made, contracts):
    if len(contracts) == 1:
        finished = process(peer("soda"), "contract", "verify", "-ds", made.soda_source, "-c", contracts[0])
    else:
        finished = process(peer("soda", "python"), "-c", SODA_ON_EACH, made.soda_source, *contracts)
    faults, column = [], ""
    for check in re.split(r"^\+[-=+]+\+$", finished.output, flags=re.MULTILINE):
        if named := re.match(r"\s*\| (\S+) ", check):
            column = named[1].replace("[dataset-level]", "")
        if "❌ FAILED" in check:
            # Soda does not print a query's value. The one query that fails here gives 1.
            counted = re.search(r"(?:invalid|duplicate|missing)_count: ([0-9]+)", check)
            faults.append((column, int(counted[1]) if counted else 1))
    if "PASSED" not in finished.output:
        sys.exit(f"Soda could not verify {contracts[0]}:\n{finished.output}")
    return sorted(faults)


def datacontract_faults(made, contract):
    written = made.folder / "datacontract.json"
    process(peer("datacontract"), "test", contract, "--output-format", "json", "--output", written)
    failed = [check for check in json.loads(written.read_text())["checks"] if check["result"] != "passed"]
    return sorted(
        (check["field"] or "", (check["diagnostics"] or {}).get("value", check["reason"])) for check in failed
    )


def compare(title, made, contract, soda_contracts, rounds):
    found = {}
    tools = {
        "studio": lambda: studio_faults(made, contract)[0],
        "Soda": lambda: soda_faults(made, soda_contracts),
        "datacontract-cli": lambda: datacontract_faults(made, contract),
    }
    runs = {name: lambda name=name: found.update({name: tools[name]()}) for name in tools}
    report(title, side_by_side(runs, rounds))
    if any(faults != found["studio"] for faults in found.values()):
        sys.exit(f"The verdicts differ: {found}")
    listed = ", ".join(f"{column or 'a query'} {value:,}" for column, value in found["studio"])
    print(f"  all three find: {listed}", flush=True)


def compare_shape(made, shape, rounds):
    made.run("; ".join(verify_shapes.create(shape)))
    made.run(f"VACUUM (FREEZE, ANALYZE) {', '.join(shape.tables)}")
    header = {key: value for key, value in yaml.safe_load(made.contract.read_text()).items() if key != "slaProperties"}
    contract = made.folder / "shape.odcs.yaml"
    contract.write_text(yaml.safe_dump(verify_shapes.odcs(shape, header), sort_keys=False))
    soda_contracts = []
    for table, written in verify_shapes.soda(shape):
        soda_contracts.append(made.folder / f"{table}.soda.yml")
        soda_contracts[-1].write_text(yaml.safe_dump(json.loads(json.dumps(written)), sort_keys=False))
    compare(f"{shape.title}, {shape.rows:,} rows", made, contract, soda_contracts, rounds)
    made.run(f"DROP TABLE {', '.join(shape.tables)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    parser.add_argument("--rows", type=int, default=2_000_000, help="orders; the memory part takes ten times as many")
    parser.add_argument("--scale", type=float, default=1.0, help="the size of the other shapes")
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each tool, after one to warm up")
    options = parser.parse_args()
    with bench() as made:
        for rows in (10_000, options.rows) if "orders" in options.only else ():
            made.fill(rows)
            compare(f"orders, {rows:,} rows", made, made.contract, [made.soda_contract], options.rounds)
        for name, shape in verify_shapes.SHAPES.items():
            if name in options.only:
                compare_shape(made, shape(options.scale), max(options.rounds // 3, 1))
        if "memory" in options.only:
            made.fill(options.rows)
            made.run("INSERT INTO orders SELECT orders.* FROM orders, generate_series(2, 10); ANALYZE orders")
            peak = studio_faults(made, made.contract)[1]
            print(f"orders, {10 * options.rows:,} rows\n  studio's peak memory: {peak:.0f} MiB")
            if peak > MOST_MIB:
                sys.exit(f"That is over {MOST_MIB} MiB.")


if __name__ == "__main__":
    main()
