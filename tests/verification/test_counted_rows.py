"""Any count shows exactly the rows that it counts, and no personal value however the query names it."""

import csv
import io
import json
from collections import Counter

import pytest

import studio
from studio.contract import read_contract
from studio.errors import StudioError
from studio.sources import open_source
from studio.verification import Options
from studio.verification.inspect.failing_rows import as_csv, failing_rows
from studio.verification.masking import MASK
from tests.support.measuring import by_id, document, sql_rule

TABLES = """
    CREATE TABLE t (id int, email text, status text);
    INSERT INTO t VALUES (1, 'secret-a', 'new'), (2, 'secret-a', 'new'), (3, 'secret-b', 'paid'), (4, NULL, 'lost');
    CREATE TABLE notes (id int, status text);
    INSERT INTO notes VALUES (1, 'secret-c'), (1, 'secret-d'), (9, 'secret-e')
"""
A, B = "secret-a", "secret-b"
# What follows `SELECT COUNT(*) FROM`, and the rows when they are revealed.
ROWS = {
    "t AS o WHERE o.id > 2": [("paid", 3, B), ("lost", 4, None)],
    "t JOIN notes n ON n.id = t.id": [(1, A, "new", 1, "secret-c"), (1, A, "new", 1, "secret-d")],
    "(t JOIN notes n ON n.id = t.id)": [(1, A, "new", 1, "secret-c"), (1, A, "new", 1, "secret-d")],
    "t RIGHT JOIN notes USING (id) WHERE t.id IS NULL": [(None, None, None, 9, "secret-e")],
    "t a, t b WHERE a.email = b.email AND a.id < b.id": [(1, A, "new", 2, A, "new")],
    "(SELECT a.id, b.id FROM t a JOIN t b ON a.email = b.email AND a.id < b.id) AS pairs": [(1, 2)],
    "(SELECT * FROM t a JOIN t b ON a.email = b.email AND a.id < b.id) AS pairs": [(1, A, "new", 2, A, "new")],
    "(SELECT email, COUNT(*) FROM t GROUP BY 1 HAVING COUNT(*) > 1) AS bad": [(A, 2)],
    "(SELECT MIN(id), MIN(status) FROM t GROUP BY email HAVING COUNT(*) > 1) AS bad": [(1, "new")],
    "(SELECT id, ROW_NUMBER() OVER (PARTITION BY email ORDER BY id) AS n FROM t) AS w WHERE n > 1": [(2, 2)],
    "(SELECT DISTINCT UPPER(status) FROM t) AS kinds": [("LOST",), ("NEW",), ("PAID",)],
    "(SELECT id FROM t UNION SELECT id FROM notes) AS ids": [(1,), (2,), (3,), (4,), (9,)],
    "(SELECT status FROM t WHERE id < 3 UNION ALL SELECT 'x') AS kinds": [("new",), ("new",), ("x",)],
    "(SELECT id FROM t EXCEPT SELECT id FROM notes) AS ids": [(2,), (3,), (4,)],
    "(SELECT id FROM t ORDER BY id DESC LIMIT 2) AS newest": [(3,), (4,)],
    "(WITH late AS (SELECT * FROM t WHERE id = 3) SELECT * FROM late) AS bad": [(3, B, "paid")],
    "t AS o(number) WHERE number = 3": [(3, B, "paid")],
    "t, LATERAL (SELECT MAX(n.status) AS top FROM notes n WHERE n.id = t.id) AS l WHERE top > ''": [
        (1, A, "new", "secret-d")
    ],
    "(VALUES (2), (7)) AS wanted(id) WHERE id NOT IN (SELECT id FROM t)": [(7,)],
    "generate_series(3, 5) AS wanted(id) WHERE id NOT IN (SELECT id FROM t)": [(5,)],
}
# Each has an open name for a personal value.
DISGUISES = [
    "(SELECT email AS status FROM t) AS x",
    "(SELECT status || email AS status, CAST(email AS text), LOWER(email) FROM t) AS x",
    "(SELECT MAX(email) OVER () AS id, LAG(email) OVER (ORDER BY id) AS status FROM t) AS x",
    "(SELECT (SELECT MAX(email) FROM t) AS status FROM t) AS x",
    "(SELECT CAST(t AS text) AS status FROM t) AS x",
    "(SELECT status FROM t UNION ALL SELECT email FROM t) AS x",
    "(SELECT * FROM t UNION ALL SELECT id, status, email FROM t) AS x",
    "(SELECT email, id FROM t) AS x(status, id)",
    "t AS x(id, status, email)",
    "(SELECT status FROM notes) AS t",
    "(SELECT * FROM (SELECT status FROM t) a FULL JOIN (SELECT email AS status FROM t) b USING (status)) AS x",
    "(SELECT * FROM (SELECT status FROM t) a NATURAL FULL JOIN (SELECT email AS status FROM t) b) AS x",
    "(SELECT status FROM t RIGHT JOIN notes USING (status)) AS x",
    "(WITH t AS (SELECT status FROM notes) SELECT status FROM t) AS x",
    "(WITH RECURSIVE r(a, b, n) AS (SELECT status, email, 1 FROM t UNION ALL SELECT b, a, 2 FROM r WHERE n = 1) "
    "SELECT a FROM r) AS x",
    "t, LATERAL (SELECT email AS status) AS x",
]
OF_ENGINE = {
    "duckdb": [
        "(SELECT * REPLACE (email AS status) FROM t) AS x",
        "(SELECT #2 AS status FROM t) AS x",
        "(SELECT * EXCLUDE (status), email AS status FROM t) AS x",
        "(SELECT email AS e, e AS status FROM t) AS x",
        "(SELECT id, status FROM t UNION ALL BY NAME SELECT email AS status, id FROM t) AS x",
    ],
    "postgres": [
        "(SELECT to_json(t) AS status, (t).email AS id FROM t) AS x",
        "(SELECT email, COUNT(*) FROM t GROUP BY 1) AS x WHERE count > 1",
        "(SELECT * FROM (SELECT email, status FROM t) a JOIN (SELECT status FROM t) b USING (status) "
        "UNION ALL SELECT status, email FROM t) AS x",
    ],
}


def terms(*queries):
    rules = [sql_rule(f"q{number}", query) for number, query in enumerate(queries)]
    columns = [{"name": "id"}, {"name": "email", "classification": "pii"}, {"name": "status", "quality": rules}]
    return read_contract(document({"name": "t", "properties": columns}))


def counts(sources):
    return terms(*(f"SELECT COUNT(*) FROM {each}" for each in sources))


def opened(db, contract, number=0, **options):
    rule = next(each for each in contract.rules if each.id == f"q{number}")
    return failing_rows(contract, rule, open_source(db.url), Options(**options))


@pytest.fixture
def filled(db):
    db.run(TABLES)
    return db


def test_the_rows_are_those_that_were_counted(filled):
    contract = counts(ROWS)
    results = by_id(studio.verify(contract.document, filled.url, samples=9))
    for number, (source, rows) in enumerate(ROWS.items()):
        with opened(filled, contract, number) as bad:
            shown = [row for at in range(0, 6, 2) for row in bad.page(2, at, reveal=True).rows]
        assert Counter(shown) == Counter(rows), source
        result = results[f"q{number}"]
        assert result.value == len(result.samples.rows) == len(rows), source
        assert "secret" not in json.dumps(result.to_json()), source


def test_no_name_unmasks_a_personal_value(filled):
    sources = DISGUISES + OF_ENGINE[filled.engine]
    contract = counts(sources)
    results = by_id(studio.verify(contract.document, filled.url, samples=50))
    for number, source in enumerate(sources):
        result = results[f"q{number}"]
        assert result.samples and len(result.samples.rows) == result.value, (source, result.message)
        assert "secret" not in json.dumps(result.to_json()), source
        with opened(filled, contract, number) as bad:
            assert "secret" in as_csv(bad.page(50, reveal=True)), source
            assert "secret" not in as_csv(bad.page(50)), source


def test_open_columns_and_counts_show_through_ctes_and_new_names(filled):
    query = """WITH kinds(kind, who, n) AS (SELECT status, MAX(email), COUNT(*) FROM {object} GROUP BY status)
        SELECT COUNT(*) AS bad FROM kinds k JOIN t ON t.status = k.kind WHERE n > 1"""
    with opened(filled, terms(query)) as bad:
        assert list(csv.reader(io.StringIO(as_csv(bad.page(9))[1:]))) == [
            ["k.kind", "k.who", "k.n", "t.id", "t.email", "t.status"],
            ["new", MASK, "2", "1", MASK, "new"],
            ["new", MASK, "2", "2", MASK, "new"],
        ]


def test_the_commonest_values_are_those_of_the_rules_column(filled):
    contract = counts(["t JOIN notes USING (id)", "(SELECT email AS status FROM t) AS x", "(SELECT id FROM t) AS x"])
    with opened(filled, contract, 0) as bad:
        assert bad.commonest().rows == [("new", 2)]
    with opened(filled, contract, 1) as bad:
        assert (bad.commonest().rows[0], bad.commonest(reveal=True).rows[0]) == ((MASK, 2), (A, 2))
    with opened(filled, contract, 2) as bad, pytest.raises(StudioError, match="no column `status`"):
        bad.commonest()


def test_the_runs_filter_narrows_the_rows_as_it_does_the_count(filled):
    contract = counts(["(SELECT DISTINCT status FROM t) AS kinds"])
    result = by_id(studio.verify(contract.document, filled.url, where="id > 2", samples=9))["q0"]
    assert (result.value, result.samples.rows) == (2, [("lost",), ("paid",)])


def test_the_command_prints_samples(filled, cli):
    terms("SELECT COUNT(*) FROM (SELECT status, email FROM t GROUP BY 1, 2 HAVING COUNT(*) > 1) AS bad").document.save(
        "t.odcs.yaml"
    )
    output = cli("verify", "t.odcs.yaml", "--db", filled.url, "--samples", "3").output
    assert "new" in output and MASK in output and "secret" not in output


@pytest.mark.parametrize(
    "query", ["SELECT MAX(id) FROM t", "SELECT COUNT(*) FROM t GROUP BY status HAVING COUNT(*) > 1"]
)
def test_a_figure_that_is_no_count_of_rows_has_none(filled, query):
    with opened(filled, terms(query)) as bad, pytest.raises(StudioError, match="no single row"):
        bad.page(9)
