"""The edges of each business rule: nulls, ranges that touch, rounding, and names and text that need quotes."""

import pytest

import studio
from studio.contract import labels, read_contract
from studio.errors import EditRefused
from studio.workspace.rule_form import fields_of, rule_of
from tests.support.measuring import by_id, document, fill
from tests.support.rule_form import typed_rule, with_rules

LOGICAL = {"int": "integer", "text": "string", "boolean": "boolean", "date": "date"}


def blank(engine, columns):
    listed = [{"name": name, "logicalType": LOGICAL.get(type_, "number")} for name, type_ in columns.items()]
    server = {"server": "s", "type": engine, "host": "127.0.0.1", "port": 1, "database": "d"}
    return read_contract(document({"name": "t", "properties": [{"name": "id"}, *listed]}, servers=[server]))


@pytest.fixture
def table(db):
    """Fills `t`, and gives a function from a rule as it is typed to its result."""

    def filled(columns, rows):
        fill(db, ", ".join(f'"{name}" {type_}' for name, type_ in columns.items()), rows)
        base = blank(db.engine, columns)

        def result(*typed, **more):
            terms = with_rules(base, {"it": typed_rule(base, *typed, **more)})
            found = by_id(studio.verify(terms.document, db.url, samples=50))["it"]
            fields = fields_of(found.rule, terms, terms.tables[0])
            assert fields.kind == typed[0]
            assert rule_of(fields, base.rules[0], terms, terms.tables[0], is_new=True) == found.rule
            return found

        return result

    return filled


def column(result, name="id"):
    """Of the failing rows."""
    rows = result.samples.rows if result.samples else []
    assert result.value == len(rows), result.message
    return sorted(row[result.samples.columns.index(name)] for row in rows)


def test_if_then_with_nulls_and_quotes(table):
    rows = [("it's", None), ("it's", 0), ("it's", 5), (None, None), ('a, "b"', None), ("not", -1), ("100%\\", None)]
    result = table({"Order State": "text", "select": "int"}, rows)
    cases = {
        ("it's", "filled"): [0],
        ("it's", "null"): [1, 2],
        ("it's", "> 0"): [0, 1],
        ("it's", "≥ 0"): [0],
        ("it's", "0, 7"): [0, 2],
        ("it's", "not 0"): [1],
        ("it's", "!= 0"): [1],
        ("null", "filled"): [3],
        ("not it's", "filled"): [4, 6],
        ("<> it's", "filled"): [4, 6],
        ("!= it's", "filled"): [4, 6],
        ("== it's", "filled"): [0],
        ('"a, ""b""", 100%\\', "filled"): [4, 6],
        ('"not"', ">= 0"): [5],
        ("filled", "> -1"): [0, 4, 5, 6],
    }
    assert {case: column(result("ifThen", "select", "Order State", *case)) for case in cases} == cases


def test_a_comparison_leaves_out_rows_with_a_null(table):
    result = table({"Low": "decimal(9, 2)", "end": "int"}, [(1, 2), (2, 2), (2.01, 2), (None, 2), (1, None)])
    cases = {"<": [1, 2], "<=": [2], "=": [0, 2], "!=": [1], "≥": [0], ">": [0, 1]}
    assert {sign: column(result("comparison", "Low", f"{sign} end")) for sign in cases} == cases


def test_decimals_are_exact_and_floats_need_a_tolerance(table):
    columns = {"n": "int", "unit price": "decimal(9, 2)", "total": "decimal(9, 2)", "f": "float8", "g": "float8"}
    rows = [(3, 0.1, 0.3, 0.1, 0.3), (3, 0.1, 0.31, 0.1, "NaN"), (3, 0.1, 0.28, 0.5, 1.5), (None, 1, 9, 1, 9)]
    result = table(columns, rows)
    assert column(result("arithmetic", "total", 'n × "unit price"')) == [1, 2]
    assert column(result("arithmetic", "total", 'n * "unit price"', "0.01")) == [2]
    assert column(result("arithmetic", "total", '(n + 1) * "unit price" - 0.1')) == [1, 2]
    assert column(result("arithmetic", "g", "n * f")) == [0, 1]
    assert column(result("arithmetic", "g", "n * f", "0.000000001")) == [1]


def test_ranges_may_touch_and_may_not_nest(table):
    ranges = {
        "touch": [(1, 3), (3, 5), (5, None)],
        "nest": [(1, 10), (2, 3), (4, 5)],
        "same": [(1, 2), (1, 2)],
        "open": [(1, None), (7, 8)],
        "two open": [(1, None), (1, None)],
        "no start": [(None, 5), (1, 2)],
        "empty": [(1, 1), (1, 2)],
    }
    result = table({"Key": "text", "from": "int", "to": "int"}, [(k, *r) for k, own in ranges.items() for r in own])
    assert column(result("noOverlap", "from", "to", "Key"), "Key") == ["nest", "open", "same", "two open"]
    assert column(result("noOverlap", "from", "to", where="\"Key\" = 'touch'")) == []
    assert column(result("noOverlap", "from", "to", where="\"Key\" = 'nest'"), "to") == [10]


def test_a_key_has_neither_none_nor_two_current_rows(table):
    rows = [("one", True, None), ("one", False, 1), ("none", None, 1), ("two", True, None), ("two", True, None)]
    result = table({"group": "text", "Is Live": "boolean", "ended": "int"}, rows)
    assert column(result("oneCurrent", "Is Live", "group", "true"), "group") == ["none", "two"]
    assert column(result("oneCurrent", "ended", "group", "null"), "group") == ["none", "two"]
    assert column(result("oneCurrent", "ended", "group", "filled"), "group") == ["two"]


def test_totals_with_missing_parts(db, table):
    result = table({"Amount": "decimal(9, 2)"}, [(0.3,), (5,), (0,), (None,), (1,)])
    parts = [(0, 0.1), (0, 0.2), (0, None), (3, 4), (4, 1.01), (None, 1)]
    fill(db, '"Of" int, "Amount" decimal(9, 2)', parts, '"Order Lines"')
    typed = "matchingTotal", "Amount", '"Order Lines".Amount'
    assert column(result(*typed, "id = Of"), "own.id") == [1, 4]
    assert column(result(*typed, "id = Of", "0.01"), "own.id") == [1]
    assert [result(*typed, "", within).outcome for within in ("0", "0.01")] == ["fail", "pass"]
    db.run('DELETE FROM "Order Lines"')
    assert result(*typed).outcome == "fail"


def test_statistics_leave_out_nulls(table):
    result = table({"Size": "int", "none": "int"}, [(1, None), (2, None), (4, None), (10, None), (None, None)])
    cases = {"average": 4.25, "sum": 17, "min": 1, "max": 10, "median": 3, "p25": 1.75, "p99.5": 9.91}
    assert {name: result("statistic", "Size", name).value for name in cases} == pytest.approx(cases)
    assert [result("statistic", "none", name).outcome for name in ("sum", "average")] == ["fail", "error"]


def test_a_query_of_bad_rows_keeps_its_comments_and_text(table):
    result = table({"note": "text"}, [("a;) --",), ("b",)])
    assert column(result("badRows", None, "SELECT id FROM {object} WHERE note = 'a;) --' -- why")) == [0]
    assert column(result("badRows", None, "WITH x AS (SELECT id FROM {object}) SELECT * FROM x;")) == [0, 1]


@pytest.mark.parametrize("name", ["UnitCost", "order"])
def test_a_name_that_needs_quotes_is_written_out_and_reads_back(name):
    base = blank("postgres", {name: "int"})
    for typed, words in ((("nulls",), "never null"), (("unique",), "unique"), ((">=", "5"), "≥ 5")):
        rule = typed_rule(base, typed[0], name, *typed[1:], where="id > 1")
        assert f'"{name}"' in rule.measure.sql and "{property}" not in rule.measure.sql
        assert labels.describe(rule) == f"{words} where id > 1"


@pytest.mark.parametrize("engine", ["mysql", "sqlserver", "bigquery"])
def test_a_formula_comes_back_as_it_is_typed_in_any_dialect(engine):
    base = blank(engine, {"unit price": "int", "total": "int"})
    rule = typed_rule(base, "arithmetic", "total", '2 * "unit price"')
    assert fields_of(rule, base, base.tables[0]).settings[0] == '2 * "unit price"'


@pytest.mark.parametrize(
    "typed",
    [
        ("ifThen", "a", "note", "{table}", "filled"),
        ("ifThen", "a", "note", "x", "> 1, 2"),
        ("comparison", "a", "> a"),
        ("comparison", "a", "> b; DROP TABLE t"),
        ("arithmetic", "a", "b / 2"),
        ("arithmetic", "a", "b", "-1"),
        ("noOverlap", "a", "a"),
        ("noOverlap", "a", "b", "b"),
        ("matchingTotal", "a", "amount"),
        ("statistic", "a", "mode"),
        ("badRows", None, "SELECT 1) AS x, (SELECT 2"),
    ],
)
def test_what_would_mean_something_else_is_refused(typed):
    with pytest.raises(EditRefused):
        typed_rule(blank("postgres", {"a": "int", "b": "int", "note": "text"}), *typed)
