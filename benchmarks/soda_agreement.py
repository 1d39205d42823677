"""Soda 4 gives our verdict on each rule that we export, and we give its verdict on each check that we import.

It is a command and not a test, since Soda's licence keeps it out of CI. Exits 1 on any disagreement.
"""

import argparse
import json
import sys
from pathlib import Path
from tempfile import mkdtemp

import studio
from benchmarks.harness import peer, process
from benchmarks.orders import bench
from studio.api.conversions import export, import_
from studio.contract import measures as m
from studio.demo.database import build_postgres
from studio.locations import shipped
from studio.sources import open_source
from tests.formats.samples import EVERY_RULE, EVERY_RULE_SQL, verdicts
from tests.formats.scoped_samples import as_others_judge, scoped_contract

OUTCOMES = {"PASSED": "pass", "WARN": "warn", "FAILED": "fail"}
TYPES = "timestamptz timestamp(3) timetz time int int2 int8 float float4 float8 decimal(9,2) bool char(2) bpchar"
TYPES = (TYPES + " varchar(9) uuid json jsonb bytea interval money inet text[]").split()
ASK_SODA = """
import json, sys
from soda_core.contracts import verify_contract_locally
found = {}
for file in sys.argv[3:]:
    session = verify_contract_locally(data_source_file_path=sys.argv[2], contract_file_path=file)
    results = [each for contract in session.contract_verification_results for each in contract.check_results]
    found[file] = [[r.check.type, r.check.column_name, r.check.qualifier, r.outcome.name] for r in results]
    if session.has_errors:
        print(session.get_errors_str())
json.dump(found, open(sys.argv[1], "w"))
"""
SOME_CHECKS = """
dataset: bench/bench/public/Parcel Log
filter: id < 8
checks:
  - row_count: {qualifier: filtered, threshold: {must_be_less_than: 9}}
  - row_count: {qualifier: open_end, threshold: {must_be_between: {greater_than: 7, less_than_or_equal: 9}}}
  - failed_rows: {qualifier: share, expression: due < sent, threshold: {metric: percent, must_be_less_than: 14}}
  - metric: {qualifier: average, expression: avg(weight), threshold: {must_be_greater_than: 2.7}}
  - duplicate: {qualifier: key_up_north, columns: [region, code], filter: region = 'north'}
columns:
  - name: code
    checks:
      - duplicate: {qualifier: down_south, filter: region = 'south', threshold: {must_be: 1}}
      - missing: {qualifier: half, filter: region = 'south', threshold: {metric: percent, must_be: 50}}
      - duplicate: {qualifier: of_present, threshold: {metric: percent, must_be_less_than: 40}}
      - duplicate: {qualifier: surplus, threshold: {must_be: 2}}
      - invalid: {qualifier: found_anywhere, valid_format: {name: digit, regex: '[0-9]'}}
  - name: email
    missing_values: ['']
    checks:
      - missing: {qualifier: stand_in, threshold: {must_be: 3, level: warn}}
      - invalid: {qualifier: not_missing, valid_min_length: 1}
      - invalid: {qualifier: either, valid_min_length: 7, valid_max_length: 12, threshold: {must_be: 4}}
  - name: depot_id
    checks:
      - invalid: {qualifier: parent, valid_reference_data: {dataset: bench/bench/public/depots, column: depot_id}}
      - aggregate: {qualifier: largest, function: max, filter: region = 'south', threshold: {must_be_less_than: 3}}
"""


def ask_soda(place, files):
    """For each file, Soda's outcome by the type, column and qualifier of each check."""
    answer = place.folder / "answer.json"
    finished = process(peer("soda", "python"), "-c", ASK_SODA, answer, place.soda_source, *files)
    print(finished.output, end="")
    if finished.status:
        sys.exit("Soda could not run.")
    return {
        Path(file): {
            " ".join(filter(None, map(str_or_none, check))): OUTCOMES.get(state, state) for *check, state in found
        }
        for file, found in json.loads(answer.read_text()).items()
    }


def str_or_none(value):
    return None if value is None else str(value)


def exports(place, contract, schema):
    """Our outcomes, and the file of each table."""
    exported = export(contract, "soda", place.url, schema=schema, data_source="bench")
    report = studio.verify(contract, place.url, schema=schema)
    ours, files = as_others_judge(verdicts(exported, report)), {}
    folder = Path(mkdtemp(dir=place.folder))  # two contracts may have the same table
    for table, (name, text) in zip(report.results[0].contract.tables, exported.files.items(), strict=True):
        files[table.physical_name] = folder / name
        files[table.physical_name].write_text(text, encoding="utf-8")
        types = [
            r for r in report.results if r.table == table.physical_name and isinstance(r.rule.measure, m.ColumnType)
        ]
        ours[table.physical_name, "schema"] = "pass" if all(r.outcome == "pass" for r in types) else "fail"
    return ours, files


def compare(title, ours, theirs):
    # Soda gives no verdict on the age of an empty table, and exits as for a failure.
    theirs = {
        key: "fail" if outcome == "NOT_EVALUATED" and "freshness" in str(key) else outcome
        for key, outcome in theirs.items()
    }
    # Nor does it give one on the average of no rows, of which we warn.
    ours = {key: "NOT_EVALUATED" if "empty_average" in str(key) else outcome for key, outcome in ours.items()}
    different = [key for key in ours.keys() | theirs.keys() if ours.get(key) != theirs.get(key)]
    failing = sum(outcome != "pass" for outcome in ours.values())
    print(f"{title}: {len(ours) - len(different)} of {len(ours)} verdicts agree; {failing} are not passes")
    for key in different:
        print(f"  {key}: ours {ours.get(key)}, Soda's {theirs.get(key)}")
    return not different


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    samples = sorted((shipped("sample_db") / "contracts").glob("*.odcs.yaml"))
    with bench() as place:
        build_postgres(open_source(place.url))
        columns = ", ".join(f"c{index} {name}" for index, name in enumerate(TYPES))
        place.run(f"{EVERY_RULE_SQL}; CREATE TABLE mistyped (n text); CREATE TABLE typed ({columns})")
        typed = [{"name": f"c{index}", "physicalType": name} for index, name in enumerate(TYPES)]
        aliases = studio.draft(place.url, "typed", profile=False).set(("schema", 0, "properties"), typed)
        mistyped = studio.draft(place.url, "mistyped").set(("schema", 0, "properties", 0, "physicalType"), "integer")
        cases = {sample.name: exports(place, sample, "dairy") for sample in samples}
        cases |= {
            "every kind of rule": exports(place, EVERY_RULE, "public"),
            "scoped and business rules": exports(place, scoped_contract(), "public"),
            "a wrong type": exports(place, mistyped, "public"),
        }
        cases["type names"] = exports(place, aliases, "public")
        foreign = place.folder / "foreign.yml"
        foreign.write_text(SOME_CHECKS)
        answers = ask_soda(place, [foreign, *(file for _, files in cases.values() for file in files.values())])
        agreed = [
            compare(title, ours, {(t, check): o for t, file in files.items() for check, o in answers[file].items()})
            for title, (ours, files) in cases.items()
        ]
        imported = {}
        for result in studio.verify(import_(foreign, place.url).documents, place.url).results:
            if result.rule.id and imported.get(name := result.rule.id.removesuffix("_2")) in (None, "pass"):
                imported[name] = result.outcome.value
        agreed.append(compare("an import", imported, {check.split()[-1]: o for check, o in answers[foreign].items()}))
    sys.exit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()
