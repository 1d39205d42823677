"""For random contracts and records, the checker rejects the rows that `verify` finds failing in a table of them."""

import json
import random
from collections import defaultdict

import pytest

import studio
from studio.contract import read_contract
from studio.sources import open_source
from studio.verification import Options
from studio.verification.catalog.tables import find_scopes
from studio.verification.sql.bad_rows import select_bad_rows
from tests.support.contracts import contract

WORDS = ["", "a", "A", "a ", "ab", "N/A", "é", "e\u0301", "😀😀", "a\nb", "it's", "x@y.org", "12", "\\"]
ADDRESS = [{"name": "zip", "logicalType": "string", "required": True, "logicalTypeOptions": {"pattern": "^[0-9]+$"}}]
ADDRESS += [{"name": "floor", "logicalType": "integer", "logicalTypeOptions": {"minimum": 0}}]
# Each column's logical type, its type in the table, its values, and the options that it may have.
COLUMNS = {
    "count": (
        "integer",
        "bigint",
        [-2, -1, 0, 1, 3, 5, 255, 256, 2**62],
        {"minimum": -1, "exclusiveMaximum": 5, "multipleOf": 5, "format": "u8"},
    ),
    "ratio": (
        "number",
        "double precision",
        [-0.5, 0, 0.1, 0.3, 0.30000000000000004, 1, 1e9],
        {"exclusiveMinimum": 0, "maximum": 0.3, "multipleOf": 0.1},
    ),
    "price": (
        "number",
        "numeric(8,2)",
        [-0.01, 0, 0.05, 1.1, 19.99, 999999.99],
        {"minimum": 0, "maximum": 19.99, "multipleOf": 0.05},
    ),
    "word": ("string", "text", WORDS, {"minLength": 1, "maxLength": 2, "pattern": "^a.?", "format": "email"}),
    "Other Word": ("string", "text", WORDS, {"pattern": "\\b\\d+$|^\\S$"}),
    "flag": ("boolean", "boolean", [True, False], {}),
    "day": (
        "date",
        "date",
        ["2023-12-31", "2024-01-01", "2024-02-29"],
        {"minimum": "2024-01-01", "exclusiveMaximum": "2024-02-29"},
    ),
    "seen": (
        "timestamp",
        "timestamptz",
        ["2024-01-01T00:00:00Z", "2024-01-01T00:30:00+01:00", "2024-01-01T01:00:00+01:00"],
        {"minimum": "2024-01-01T00:00:00Z"},
    ),
    "address": (
        "object",
        "json",
        [{}, {"zip": "1"}, {"zip": "x", "floor": -1}, {"zip": None, "floor": 2}],
        {"minProperties": 1, "required": ["floor"]},
    ),
    "tags": (
        "array",
        "json",
        [[], ["a"], ["a", "a"], ["a", "bc", "d"], ["a", None]],
        {"minItems": 1, "maxItems": 2, "uniqueItems": True},
    ),
}
CONDITIONS = [
    '"count" > price',
    "flag AND word IS NULL",
    "ratio < 1 AND day > DATE '2024-01-01'",
    'word = "Other Word"',
]
LIMITS = [{"mustBe": 0}] * 3 + [{"mustBeLessThan": 1}, {"mustBeLessOrEqualTo": 2}, {"mustBe": 0, "severity": "warning"}]


def random_column(rng, name):
    logical, physical, values, options = COLUMNS[name]
    column = {
        "name": name.replace(" ", "_"),
        "physicalName": name,
        "logicalType": logical,
        "required": rng.random() < 0.15,
    }
    column["logicalTypeOptions"] = {option: value for option, value in options.items() if rng.random() < 0.25}
    if logical == "object":
        return column | {"properties": [each for each in ADDRESS if rng.random() < 0.5]}
    if logical == "array":
        return column | {"items": {"logicalType": "string", "logicalTypeOptions": {"maxLength": rng.choice([1, 2])}}}
    metrics = [{"metric": "nullValues"}]
    if logical in ("string", "integer", "number"):
        metrics.append({"metric": "invalidValues", "arguments": {"validValues": rng.sample(values, len(values) - 1)}})
        metrics.append({"metric": "missingValues", "arguments": {"missingValues": [None, rng.choice(values)]}})
    quality = [metric | rng.choice(LIMITS) for metric in metrics if rng.random() < 0.2]
    return column | {"physicalType": physical, "quality": quality}


def random_contract(rng):
    queries = [f"SELECT COUNT(*) FROM {{object}} WHERE {each}" for each in CONDITIONS if rng.random() < 0.4]
    quality = [{"type": "sql", "query": query} | rng.choice(LIMITS) for query in queries]
    key = {"properties": ["count", "word", "flag"][: rng.randint(2, 3)]}
    quality.append({"metric": "duplicateValues", "arguments": key, "mustBe": 0})
    columns = [{"name": "place", "logicalType": "integer"}, *(random_column(rng, name) for name in COLUMNS)]
    return contract(
        "schema: " + json.dumps([{"name": "t", "properties": columns, "quality": quality}], ensure_ascii=False)
    )


def random_record(rng, place):
    record = {name: None if rng.random() < 0.08 else rng.choice(column[2]) for name, column in COLUMNS.items()}
    return {"place": place} | {name: value for name, value in record.items() if value is not None or place % 2}


def fill_table(db, records):
    def literal(value):
        text = value if isinstance(value, str) else json.dumps(value)
        return "NULL" if value is None else "'" + text.replace("'", "''") + "'"

    columns = ", ".join(f'"{name}" {column[1]}' for name, column in COLUMNS.items())
    rows = ", ".join(f"({', '.join(literal(record.get(name)) for name in ('place', *COLUMNS))})" for record in records)
    db.run(f"CREATE TABLE t (place bigint, {columns}); INSERT INTO t VALUES {rows}")


def failing_rows(document, db, results):
    read = read_contract(document)
    with open_source(db.url).session() as session:
        scope = find_scopes(session, read, read.rules, Options())["t"]
        return {
            r.id: {row for (row,) in session.rows(select_bad_rows(r.rule.measure, scope, ["place"]))} for r in results
        }


def test_the_same_rows_and_the_same_results(db):
    rng = random.Random(db.engine)
    records = [random_record(rng, place) for place in range(80)]
    fill_table(db, records)
    compared = set()
    for _ in range(8):
        document = random_contract(rng)
        checker, report = studio.BatchChecker(document), studio.verify(document, db.url)
        batch = checker.check([json.dumps(record) for record in records])
        assert not report.errors
        assert {r.id: (r.outcome, r.value) for r in batch.report.results} == {
            r.id: (r.outcome, r.value) for r in report.results
        }

        rejected = defaultdict(set)
        for each in batch.rejected:
            for rule in each.rules:
                rejected[rule].add(each.index)
        strict = [result for result in report.failures if result.rule.tolerates_nothing]
        # A table has no order, so which row of a repeated key is the surplus one is open. How many there are is not.
        for result in (result for result in strict if result.kind == "duplicates"):
            assert len(rejected.pop(result.id)) == result.value
        assert rejected == failing_rows(document, db, [result for result in strict if result.kind != "duplicates"])
        assert checker.check(batch.valid).rejected == []
        compared |= {result.kind for result in strict}
    assert compared >= {"nulls", "invalid", "bound", "size", "multipleOf", "format", "sql", "duplicates", "missing"}


@pytest.mark.parametrize("seed", range(3))
def test_one_record_never_changes_the_verdict_on_another(seed):
    rng = random.Random(seed)
    checker = studio.BatchChecker(random_contract(rng))
    anything = [value for column in COLUMNS.values() for value in column[2]] + [10**30, 1e300, [[]], {"zip": {}}, [1]]
    records = [random_record(rng, place) | {rng.choice(list(COLUMNS)): rng.choice(anything)} for place in range(60)]
    messages = [json.dumps(record)[: rng.choice([None] * 9 + [20])] for record in records]

    def breaches(some):
        found = {
            each.index: [b for b in each.breaches if b.kind != "duplicates"] for each in checker.check(some).rejected
        }
        return [found.get(index, []) for index in range(len(some))]

    assert breaches(messages) == [breaches([message])[0] for message in messages]
