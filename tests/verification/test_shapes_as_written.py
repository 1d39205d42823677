"""Recognising a shape never changes a value: hand-written shapes, and near misses, give what the database gives."""

import os
import random

import pytest

import studio
from studio.contract.scopes.figures import Kind
from studio.contract.scopes.scoped_rules import scope_of, shape_of
from tests.support.measuring import document, sql_rule

TABLE = """
    CREATE TABLE t AS SELECT i AS id, CASE WHEN i % 13 > 0 THEN i % 4 END AS g, i % 3 AS h,
      CASE WHEN i % 5 > i % 2 AND i % 4 < 3 THEN i * 7 % 19 END AS x, CASE WHEN i % 7 > 0 THEN i % 6 - 1 END AS y,
      CAST(CURRENT_DATE AS timestamp) - (i * 2 - 30) * INTERVAL '1 hour' AS ts, CURRENT_DATE - CAST(i % 5 AS int) AS d
    FROM generate_series(1, 90) AS numbers(i)
"""
CONDITIONS = [
    *("{property} IS NULL", "x > 9", "x > 9 OR y = 0", "NOT x > 9", "NOT (x > 3 AND y > 0)", "x BETWEEN 3 AND 12"),
    *("y NOT IN (1, NULL)", "x IS DISTINCT FROM y", "CASE WHEN y > 0 AND x > 2 THEN h = 1 ELSE h = 2 END", "id < 0"),
    *("x IN (SELECT MAX(x) FROM {object})", "h = 1 AND x > 2 OR y > 3", "(x > 5) = (y > 1)", "x > 4 IS NOT TRUE"),
    *(
        "EXISTS (SELECT 1 FROM t AS o WHERE o.id = t.x AND o.h = 1)",
        "t.h < 2",
        "x > (SELECT AVG(x) FROM t WHERE h = 0)",
    ),
]
FIGURES = [
    *("COUNT(CASE WHEN @ THEN 1 END)", "COUNT(CASE WHEN @ THEN 1 ELSE 0 END)", "COUNT(*) FILTER (WHERE @)"),
    *("SUM(CASE WHEN @ THEN 1 ELSE 0 END)", "SUM(CASE WHEN @ THEN 2 ELSE 0 END)", "SUM(CASE WHEN @ THEN 1 END)"),
    *(
        "AVG(CASE WHEN @ THEN 100.0 ELSE 0 END)",
        "AVG(CASE WHEN @ THEN 100.0 END)",
        "AVG(CASE WHEN @ THEN 1.0 ELSE 0 END)",
    ),
    *("AVG(CASE WHEN @ THEN 100.0 ELSE 1 END)", "COUNT(CASE WHEN @ THEN 1 WHEN h = 0 THEN 1 END)"),
    *(
        "100.0 * COUNT(CASE WHEN @ THEN 1 END) / NULLIF(COUNT(*), 0)",
        "100 * COUNT(*) FILTER (WHERE @) / (COUNT(*) + 1)",
    ),
    *("100.0 * COUNT(*) - COUNT(x) / NULLIF(COUNT(*), 0)", "100.0 * (COUNT(*) - COUNT(x)) / NULLIF(COUNT(*), 0)"),
    *("100.0 * (COUNT(x) - COUNT(DISTINCT x)) / NULLIF(COUNT(*), 0)", "100.0 * COUNT(y) / NULLIF(COUNT(x), 0)"),
    *("COUNT({property}) - COUNT(DISTINCT {property})", "COUNT(*) - COUNT(DISTINCT x)", "COUNT(x) - COUNT(DISTINCT y)"),
    *("COUNT(x + y) - COUNT(DISTINCT x + y)", "COUNT(*) - COUNT(x)", "COUNT(*)", "COUNT(1)", "COUNT(x)", "SUM(1)"),
    *("AVG(x)", "SUM(x * y)", "SUM(DISTINCT x)", "MIN(y)", "MAX(x)", "MAX(x) - MIN(x)", "SUM(x) FILTER (WHERE @)"),
    *("SUM(COALESCE(x, 5))", "SUM((SELECT MAX(y) FROM t))", "MAX(CASE WHEN @ THEN y END)"),
]
WINDOWS = [
    *("ts >= CURRENT_DATE - 1 AND ts < CURRENT_DATE", "ts > CURRENT_DATE - 1 AND ts < CURRENT_DATE"),
    *("ts >= CURRENT_DATE - 2 AND ts <= CURRENT_DATE", "ts >= CURRENT_DATE - 3 AND d < CURRENT_DATE"),
    *(
        "ts >= CURRENT_DATE - 3 AND ts < CURRENT_DATE - 1",
        "ts < CURRENT_DATE AND ts >= CURRENT_DATE - INTERVAL '2 days'",
    ),
    *(
        "d = CURRENT_DATE - 1",
        "ts = CURRENT_DATE - 1",
        "CAST(ts AS DATE) = CURRENT_DATE - 1",
        "ts::date > CURRENT_DATE - 2",
    ),
    *("ts >= CURRENT_DATE", "ts BETWEEN CURRENT_DATE - 1 AND CURRENT_DATE", "d >= CURRENT_DATE - 1 OR h = 0"),
    *("NOT d >= CURRENT_DATE - 1", "d >= CURRENT_DATE + 1", "d >= CURRENT_DATE - 1 AND d >= CURRENT_DATE - 3"),
]
GROUPS = [("g", "g"), ("g, h", "g, h"), ("g", "1"), ("g", "g, h"), ("h AS k", "h"), ("g % 2", "1"), ("g", "ROLLUP (g)")]
FLOORS = ["COUNT(*) >= 8", "COUNT(*) > 7", "COUNT(*) >= 7.5", "COUNT(x) >= 8", "COUNT(*) < 9", "COUNT(*) > 999"]
OF_GROUPS = [
    "MAX(v)",
    "MAX(v)",
    "MIN(v)",
    "COALESCE(MAX(v), 0)",
    "COALESCE(MIN(v), 0)",
    "COALESCE(MAX(v), 7)",
    "SUM(v)",
]
TAILS = [" WHERE v < 9", " WHERE v IS NOT NULL"]


def random_query(chance):
    def sometimes(options, share, template="{}"):
        return template.format(chance.choice(options)) if chance.random() < share else ""

    figure = chance.choice(FIGURES).replace("@", chance.choice(CONDITIONS))
    figure = (sometimes(["COALESCE(@, 0)", "COALESCE(@, 0)", "COALESCE(@, 1)", "(@)"], 0.3) or "@").replace("@", figure)
    conditions = [sometimes(CONDITIONS, 0.7), sometimes(WINDOWS, 0.5)]
    where = " AND ".join(filter(None, chance.sample(conditions, 2)))
    rows = chance.choice(["{object}", "t", "{object} AS t"]) + f" WHERE {where}" * bool(where)
    if chance.random() < 0.5:
        return f"SELECT {figure}{sometimes(['row_count', 'x'], 0.2, ' AS {}')} FROM {rows}"
    selected, keys = chance.choice(GROUPS)
    rest = sometimes(FLOORS, 0.4, " HAVING {}") + sometimes([" ORDER BY 1 NULLS LAST, v LIMIT 2"], 0.05)
    groups = f"SELECT {selected}, {figure} AS v FROM {rows} GROUP BY {keys}{rest}"
    return f"SELECT {chance.choice(OF_GROUPS)} FROM ({groups}) AS each_one{sometimes(TAILS, 0.1)}"


@pytest.mark.parametrize("seed", range(int(os.environ.get("STUDIO_STRESS_SEEDS", "1"))))
def test_the_value_is_that_of_the_query(db, seed):
    db.run(TABLE)
    chance = random.Random(seed)
    queries = {f"q{number}": random_query(chance) for number in range(200)}
    limits = [{"mustBe": 0}, {"mustBeLessThan": 5}, {"mustBeGreaterThan": 5}]
    rules = [sql_rule(name, query, **chance.choice(limits)) for name, query in queries.items()]
    table = {"name": "t", "properties": [{"name": "x", "quality": rules}]}
    results = {each.id: each for each in studio.verify(document(table), db.url).results}
    as_written = [each.replace("{object}", "t").replace("{property}", "x") for each in queries.values()]
    (values,) = db.run(f"SELECT {', '.join(f'({each})' for each in as_written)}")
    wrong = [
        (queries[name], value, results[name].value, results[name].message)
        for name, value in zip(queries, values, strict=True)
        if results[name].value != (value and pytest.approx(float(value)))
        or (value is None and results[name].outcome == "pass")
    ]
    assert wrong == []
    assert 40 < sum(bool(scope_of(results[name].rule)) for name in queries) < 160


def test_the_failing_rows_are_as_many_as_were_counted(db):
    db.run(TABLE)
    chance = random.Random(7)
    queries = [random_query(chance) for _ in range(300)]
    queries += [f"SELECT COUNT(*) FROM t WHERE {a} AND {b}" for a, b in zip(CONDITIONS, WINDOWS, strict=False)]
    rules = [sql_rule(f"q{number}", query) for number, query in enumerate(queries)]
    table = {"name": "t", "properties": [{"name": "x", "quality": rules}]}
    counted, shown = {}, {}
    for result in studio.verify(document(table), db.url, samples=99).results:
        shape = shape_of(result.rule)
        assert "could not be read" not in result.message
        if result.outcome == "fail" and shape and shape.figure.unit == "rows" and shape.figure.kind is not Kind.ROWS:
            sql = result.rule.measure.sql
            counted[sql] = sum(each["value"] for each in result.groups) if result.groups else result.value
            shown[sql] = len(result.samples.rows)
    assert shown == counted and len(counted) > 10
