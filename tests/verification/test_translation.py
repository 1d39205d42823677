"""SQL for one engine gives on another what it gives at home, or an error."""

import sqlite3
from contextlib import closing

import pytest

import studio
from studio.api.compiled_sql import compile_rules
from tests.support.measuring import by_id, document, sql_rule

TABLE = """
    CREATE TABLE t (id int, f double precision, n numeric(6, 2), s text);
    INSERT INTO t VALUES (1, 0.5, 0.5, 'Ann Lee'), (2, 2.5, 2.5, 'ann*'), (4, -4.5, -4.5, NULL), (8, 1.7, 1.7, 'A_n')"""
NESTED = """
    CREATE TYPE pair AS {}(a int, b int); ALTER TABLE t ADD a int[]; ALTER TABLE t ADD c pair;
    UPDATE t SET a = ARRAY[10, 20, 30], c = CASE id WHEN 1 THEN ROW(1, 2)::pair WHEN 2 THEN ROW(NULL, NULL)::pair
        WHEN 4 THEN ROW(1, NULL)::pair END"""
PLAIN = [
    "SELECT SUM(length(CAST(s AS varchar(3)))) FROM t",
    "SELECT SUM(id * round(f)) FROM t",
    "SELECT SUM(id * round(n)) FROM t",
    "SELECT SUM(id * round(id / 2.0)) FROM t",
    "SELECT SUM(id * CAST(f AS int)) FROM t",
    "SELECT SUM(id * CAST(n AS int)) FROM t",
    "SELECT round(AVG(id) * 2 - 5) FROM t",
    "SELECT SUM(n % 2) FROM t",
    "SELECT SUM(id) FROM t WHERE s LIKE 'A%'",
    "SELECT SUM(id) FROM t WHERE s NOT LIKE '_nn*'",
    "SELECT SUM(id) FROM t WHERE s ILIKE 'ANN%'",
]
OF_POSTGRES = [
    "SELECT SUM(id) FROM t WHERE s::char = 'A'",
    r"SELECT SUM(id) FROM t WHERE s LIKE 'A\_%'",
    "SELECT SUM(id) FROM t WHERE (id, s) IS NOT NULL",
    "SELECT COUNT(*) FROM t WHERE ROW(NULL, s) IS NULL",
]
INSIDE = [
    "SELECT SUM(a[2]) FROM t",
    "SELECT COUNT(a[-1]) FROM t",
    "SELECT COUNT(a[0]) FROM t",
    "SELECT SUM(a[id]) FROM t",
    "SELECT SUM(a[id - 3]) FROM t",
    "SELECT SUM(id) FROM t WHERE c IS NULL",
    "SELECT SUM(id) FROM t WHERE c IS NOT NULL",
]


def contract(queries, server):
    rules = [sql_rule(f"q{number}", query) for number, query in enumerate(queries)]
    return document({"name": "t", "quality": rules}, servers=[{"server": "home", "type": server, "database": "none"}])


def wrong(home, away, queries):
    seen = by_id(studio.verify(contract(queries, home.engine), away))
    pairs = ((query, seen[f"q{number}"], home.run(query)[0][0]) for number, query in enumerate(queries))
    return {q: (got.message, at_home) for q, got, at_home in pairs if got.value != pytest.approx(float(at_home))}


def test_between_postgres_duckdb_and_sqlite(postgres, duck, tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection:
        connection.executescript(TABLE)
    postgres.run(TABLE + ";" + NESTED.format(""))
    duck.run(TABLE)
    for statement in NESTED.format("STRUCT").split(";"):
        duck.run(statement)
    found = [
        wrong(postgres, duck.url, PLAIN + OF_POSTGRES + INSIDE),
        wrong(postgres, tmp_path / "t.db", PLAIN + OF_POSTGRES),
        wrong(duck, postgres.url, PLAIN + INSIDE),
        wrong(duck, tmp_path / "t.db", PLAIN),
    ]
    assert not any(found), "\n".join(f"{i} {q} {said}" for i, each in enumerate(found) for q, said in each.items())


@pytest.mark.parametrize("query", ["SELECT COUNT(*) FROM t WHERE t IS NULL", "SELECT COUNT((ARRAY[1])[-1:1]) FROM t"])
def test_what_cannot_keep_its_meaning_is_an_error(duck, query):
    duck.run(TABLE)
    assert "cannot be translated" in by_id(studio.verify(contract([query], "postgres"), duck.url))["q0"].message


def test_an_average_of_integers_to_and_from_sql_server(duck):
    duck.run(TABLE)
    queries = ["SELECT AVG(id) FROM t", "SELECT AVG(-id) / 2 FROM t", "SELECT SUM(CAST(f AS int)) FROM t"]
    seen = by_id(studio.verify(contract(queries, "sqlserver"), duck.url))
    assert [seen[f"q{number}"].value for number in range(3)] == [3, -1, -1]
    (written,) = compile_rules(contract(["SELECT AVG(DISTINCT id) FROM t"], "postgres"), dialect="sqlserver")
    assert "AVG(DISTINCT [id] * 1.0)" in written.sql or "AVG(DISTINCT id * 1.0)" in written.sql


def test_translated_sql_compares_sqlite_times_as_times(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection:
        connection.executescript("""
            CREATE TABLE t (id int, a DATETIME, b DATETIME);
            INSERT INTO t VALUES (1, '2024-01-01T09:00:00Z', '2024-01-01 10:00:00'),
                (2, 1704106800, '2024-01-01T12:00:00+02:00'), (4, '2024-01-01T09:30', '2024-01-01')""")
    expected = {
        "SELECT SUM(id) FROM t WHERE a < b": 1,
        "SELECT SUM(id) FROM t WHERE b = '2024-01-01 10:00'": 3,
        "SELECT SUM(id) FROM t WHERE a BETWEEN '2024-01-01 09:30' AND b + INTERVAL '10 hours'": 6,
        "SELECT MAX(a) > TIMESTAMP '2024-01-01 10:30' FROM t": 1,
    }
    seen = by_id(studio.verify(contract(expected, "postgres"), tmp_path / "t.db"))
    assert {query: seen[f"q{number}"].value for number, query in enumerate(expected)} == expected
