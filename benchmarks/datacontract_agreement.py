"""datacontract-cli gives our value for each shape of scoped rule and each business rule, on PostgreSQL and DuckDB.

It is a command and not a test, since it installs the peer. Exits 1 on any difference, and on a value of 0.
"""

import argparse
import json
import math
import sys

import studio
from benchmarks.harness import peer, process
from benchmarks.orders import bench
from studio.contract import read_contract
from tests.support.databases import Database
from tests.support.measuring import document
from tests.support.rule_form import typed_rule, with_rules

# By name: the logical type, and the value in row `i`.
COLUMNS = {
    "id": ("integer", "i"),
    "tenant_id": ("integer", "CASE WHEN i % 41 > 0 THEN i % 7 END"),
    "email": ("string", "CASE WHEN i % 13 = 0 THEN 'n/a' WHEN i % 11 > i % 3 THEN 'u' || i % 59 || '@x.org' END"),
    "status": ("string", "CASE WHEN i % 17 = 0 THEN 'it''s lost' WHEN i % 5 < 2 THEN 'shipped' ELSE 'new' END"),
    "price": ("number", "CAST((i * 37 % 1009 + 1) / 10.0 AS decimal(9, 2))"),
    "quantity": ("integer", "i * i % 23"),
    "total": ("number", "CAST((i * 37 % 1009 + 1) / 10.0 * (i * i % 23) + i % 9 / 100.0 AS decimal(9, 2))"),
    "ordered_at": ("timestamp", "CAST(CURRENT_DATE AS timestamp) - i * INTERVAL '7 minutes'"),
    "shipped_at": (
        "timestamp",
        "CASE WHEN i % 19 > 1 THEN CURRENT_DATE - (i * 7 - i % 90 + 9) * INTERVAL '1 minute' END",
    ),
    "deleted_at": ("timestamp", "CASE WHEN i % 8 = 3 THEN CAST(CURRENT_DATE AS timestamp) END"),
    "seen_at": ("timestamp", "CURRENT_TIMESTAMP - (i % 4 * 4 + 1) * INTERVAL '1 hour'"),
    "UnitCost": ("integer", "CASE WHEN i % 6 > 0 THEN i % 31 END"),
    "order": ("integer", "CASE WHEN i % 9 > 0 THEN i % 37 END"),
    "ship to": ("string", "CASE WHEN i % 10 > 0 THEN 'dock ' || i % 43 END"),
}
TABLES = f"""
CREATE TABLE orders AS SELECT {", ".join(f'{value} AS "{name}"' for name, (_, value) in COLUMNS.items())}
FROM generate_series(1, 2000) AS numbers(i);
CREATE TABLE "OrderLines" AS SELECT id AS order_id, price * quantity AS amount FROM orders WHERE id % 29 > 0
"""
FILL_DUCKDB = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute(sys.argv[2]).close()"
BY_HAND = {
    "only_where": "SELECT COUNT({property}) - COUNT(DISTINCT {property}) FROM {object} WHERE deleted_at IS NULL",
    "a_window": "SELECT COALESCE(AVG(CASE WHEN {property} IS NULL THEN 100.0 ELSE 0 END), 0) FROM {object}\n"
    "WHERE ordered_at >= CURRENT_DATE - 1 AND ordered_at < CURRENT_DATE",
    "for_each": "SELECT MAX(nulls) FROM (\n"
    "  SELECT tenant_id, AVG(CASE WHEN {property} IS NULL THEN 100.0 ELSE 0 END) AS nulls\n"
    "  FROM {object} GROUP BY tenant_id) AS each_tenant",
    "bad_rows": "SELECT COUNT(*) FROM (SELECT email FROM {object} GROUP BY email HAVING COUNT(*) > 1) AS bad",
}
SCOPES = {
    "where": {"where": "deleted_at IS NULL OR status = 'it''s lost'"},
    "yesterday": {"over": "yesterday", "time_column": "ordered_at"},
    "days": {"over": "last 3 days and today", "time_column": "ordered_at"},
    "hours": {"over": "last 6 hours", "time_column": "seen_at"},
    "each": {"each": "tenant_id"},
    "all": {"where": "id > 9", "over": "7d", "time_column": "ordered_at", "each": "tenant_id", "fewest_rows": "50"},
}
# As they are typed: the threshold, the kind of rule, the column and the settings.
COUNTS = [
    ("nulls", "email"),
    ("nulls", "UnitCost"),
    ("nulls", "order"),
    ("unique", "order"),
    (">=", "UnitCost", "9"),
    ("nulls", "ship to"),
    ("missing", "email", "n/a"),
    ("unique", "email"),
    ("list", "status", "new, it's lost"),
    ("list", "quantity", "0, 1, 4"),
    ("pattern", "email", r"^u\d{2}@x\.org$"),
    ("format", "email", "email"),
    (">=", "price", "20.5"),
    (">", "quantity", "2"),
    ("<=", "price", "70"),
    ("<", "quantity", "12"),
    ("multiple", "quantity", "3"),
    ("length>=", "email", "9"),
    ("length<=", "status", "7"),
    ("relationship", "id", "OrderLines.order_id"),
    ("condition", None, "price > quantity * 5"),
]
ROW_RULES = [
    ("ifThen", "shipped_at", "status", "shipped, it's lost", "filled"),
    ("ifThen", "UnitCost", "order", "> 20", "< 10"),
    ("comparison", "order", "< UnitCost"),
    ("comparison", "shipped_at", ">= ordered_at"),
    ("arithmetic", "total", "price * quantity", "0.05"),
]
STATISTICS = [("statistic", "price", name) for name in ("average", "sum", "minimum", "maximum", "median", "p95")]
OF_KEYS = [
    ("noOverlap", "ordered_at", "shipped_at", "tenant_id"),
    ("noOverlap", "ordered_at", "shipped_at"),
    ("oneCurrent", "deleted_at", "ship to, order", "null"),
]
OF_TABLES = [
    ("matchingTotal", "total", "OrderLines.amount"),
    ("matchingTotal", "total", "OrderLines.amount", "id = order_id", "0.05"),
    ("badRows", None, "SELECT email FROM {object}\nGROUP BY email HAVING COUNT(*) > 25 -- too many"),
]
# Two runs read the clock apart, so ages, which are in days, may differ by a quarter of an hour.
AGES, AGE_SLACK = ("freshness", "retention"), 0.01


def typed_rules():
    """Each one's threshold, its other fields and the name of its scope."""
    for scope, fields in SCOPES.items():
        yield from ((limit, each, scope) for limit in ("<= 5", "<= 1%") for each in (*COUNTS, *ROW_RULES))
        yield from (("<= 5", each, scope) for each in STATISTICS)
        yield from (("<= 1d", (kind, "shipped_at" if kind == "retention" else "seen_at"), scope) for kind in AGES)
        yield ">= 900", ("rowCount", None), scope
        if "each" not in fields:
            yield from (("0", each, scope) for each in (*OF_KEYS, ("key", None, "status, UnitCost")))
    yield from (("<= 5", each, None) for each in (*ROW_RULES, *STATISTICS, *OF_KEYS, *OF_TABLES))


def contract_for(server):
    """The contract, and what each of its rules is called, by id."""
    columns = [{"name": name, "logicalType": logical} for name, (logical, _) in COLUMNS.items()]
    empty = read_contract(document({"name": "orders", "properties": columns}, servers=[{"server": "own", **server}]))
    rules = {
        f"{' '.join(filter(None, typed))} {limit} ({scope or 'whole'})": typed_rule(
            empty, *typed, threshold=limit, **SCOPES.get(scope, {})
        )
        for limit, typed, scope in typed_rules()
    }
    rules |= {name: typed_rule(empty, "sql", "email", query) for name, query in BY_HAND.items()}
    titles = {f"rule_{number}": title for number, title in enumerate(rules)}
    return with_rules(empty, dict(zip(titles, rules.values(), strict=True))), titles


def ask_datacontract(file):
    """Its value by each rule's id or, where it has none, its reason."""
    answer = file.with_suffix(".json")
    finished = process(peer("datacontract"), "test", file, "--output", answer, "--output-format", "json")
    if not answer.exists():
        sys.exit(f"{finished.output}\ndatacontract-cli could not run.")
    return {
        check.get("qualityId"): (check.get("diagnostics") or {}).get("value", check.get("reason"))
        for check in json.loads(answer.read_text())["checks"]
    }


def agree(title, ours, theirs):
    """Zero proves nothing, since a query that saw no row gives it too."""
    try:
        return bool(ours) and math.isclose(ours, float(theirs), abs_tol=AGE_SLACK if title.startswith(AGES) else 0)
    except (TypeError, ValueError):
        return False


def compare(database, server, folder):
    contract, titles = contract_for(server)
    file = contract.document.save(folder / f"{database.engine}.odcs.yaml").path
    ours = {each.id: each.value for each in studio.verify(file, database.url).results if each.id in titles}
    theirs = ask_datacontract(file)
    different = [id_ for id_, title in titles.items() if not agree(title, ours[id_], theirs.get(id_))]
    agreed, distinct = len(titles) - len(different), len(set(ours.values()))
    print(f"{database.engine}: {agreed} of {len(titles)} values agree; {distinct} are distinct", flush=True)
    for id_ in different:
        print(f"  {titles[id_]}: ours {ours[id_]}, theirs {theirs.get(id_)!r}")
    return not different


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with bench() as place:
        file = str(place.folder / "bench.duckdb")
        postgres = {"host": "127.0.0.1", "port": place.server.port, "database": "bench", "schema": "public"}
        place.run(TABLES)
        # The peer's DuckDB may be too old for a file that ours made.
        process(peer("datacontract", "python"), "-c", FILL_DUCKDB, file, TABLES)
        agreed = []
        for database, server in (
            (Database("duckdb", file), {"type": "duckdb", "database": file}),
            (Database("postgres", place.url), {"type": "postgres", **postgres}),
        ):
            agreed.append(compare(database, server, place.folder))
    sys.exit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()
