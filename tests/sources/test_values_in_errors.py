"""A database's error never brings a row's value into a report, and failing rows show times as they are stored."""

import sqlite3
from contextlib import closing
from datetime import date

import studio
from tests.support.measuring import document, sql_rule

PEOPLE = "CREATE TABLE t AS SELECT 'Zelda Quux' AS a, 'zelda.quux' AS b, 'zelda.quux.x.y' AS c, '(Quux' AS d"
CASTS = ("tsquery", "regclass", "regtype", "regproc", "regrole", "int", "date", "jsonpath", "xml", "inet", "int[]")
EXPRESSIONS = {
    "postgres": [*(f"CAST(? AS {name})" for name in CASTS), "shout(?)", "now() AT TIME ZONE ?", "convert_to('', ?)"],
    "duckdb": ["error(?)", "CAST(? AS int)", "timezone(?, now())", "date_part(?, now())", "strptime(?, '%Y')"],
    "sqlite": ["json_extract('{}', ?)"],
}
SHOUT = "CREATE FUNCTION shout(text) RETURNS int STABLE LANGUAGE plpgsql AS $$BEGIN RAISE 'no %', $1; END$$"


def errors(url, expressions):
    queries = [f"SELECT COUNT({each.replace('?', name)}) FROM t" for each in expressions for name in "abcd"]
    rules = document({"name": "t", "quality": [sql_rule(f"q{n}", query) for n, query in enumerate(queries)]})
    return [each.message for each in studio.verify(rules, url).errors]


def test_no_value_whatever_the_class_of_error(db):
    db.run(PEOPLE + f"; {SHOUT}" * (db.engine == "postgres"))
    said = errors(db.url, EXPRESSIONS[db.engine])
    assert len(said) >= 3 * len(EXPRESSIONS[db.engine])
    assert [each for each in said if "quux" in each.lower() or "zelda" in each.lower()] == []


def test_no_value_from_sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.sqlite")) as connection:
        connection.execute(PEOPLE)
    said = errors(tmp_path / "t.sqlite", EXPRESSIONS["sqlite"])
    assert len(said) == 4 and "quux" not in str(said).lower()


def test_what_is_wrong_is_still_said(db):
    db.run(PEOPLE)
    assert "nowhere" in errors(db.url, ["nowhere"])[0]
    assert errors(db.url, ["CAST(? AS int)"])[0].startswith(("Invalid input syntax for type", "Could not convert"))


def test_failing_rows_show_times_that_python_cannot_hold(db):
    ancient = "0002-01-01 BC" if db.engine == "postgres" else "0002-01-01 (BC)"
    db.run(f"""CREATE TABLE t (id int, seen timestamp, day date, sent timestamptz); INSERT INTO t VALUES
        (1, 'infinity', '-infinity', 'infinity'), (2, '{ancient}', '12000-01-01', NULL),
        (3, NULL, '9999-12-31', NULL)""")
    columns = [{"name": "id", "logicalType": "integer", "logicalTypeOptions": {"minimum": 9}}]
    contract = document({"name": "t", "properties": columns + [{"name": name} for name in ("seen", "day", "sent")]})
    first, second, third = studio.verify(contract, db.url, samples=5).failures[0].samples.rows
    assert first == (1, "infinity", "-infinity", "infinity")
    assert "BC" in second[1] and second[2] == "12000-01-01" and third[2] == date(9999, 12, 31)
