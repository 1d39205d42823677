import sqlite3
from contextlib import closing

import duckdb
import pytest
import sqlglot

from studio.api.compiled_sql import compile_rules
from tests.sources.adapters import rows
from tests.sources.adapters.conformance import CASES, Case, contract_of, options, sql
from tests.support.contracts import contract

WAREHOUSES = {"snowflake": "snowflake", "bigquery": "bigquery", "sqlserver": "tsql", "mysql": "mysql"}


def compiled(case, dialect, **settings):
    (own,) = [
        each for each in compile_rules(contract_of(case), dialect, **settings) if each.rule.measure.kind != "type"
    ]
    return own


@pytest.mark.parametrize("dialect", WAREHOUSES)
def test_every_case_parses_in_its_dialect_or_says_that_it_cannot(dialect):
    for name, case in CASES.items():
        own = compiled(case, dialect)
        if dialect == "sqlserver" and case.column == "details":
            assert own.error == "This rule cannot be checked on sqlserver.", name
        else:
            assert own.sql, (name, own)
            assert isinstance(sqlglot.parse_one(own.sql, WAREHOUSES[dialect]), sqlglot.exp.Select), name


@pytest.mark.parametrize(
    ("dialect", "case", "part"),
    [
        ("snowflake", CASES["required"], 'COUNT(CASE WHEN "CODE" IS NULL THEN 1 END) FROM "PARCELS"'),
        ("snowflake", CASES["pattern is unanchored"], "'.*(B-).*', 's')"),
        ("bigquery", CASES["multiple"], "MOD(CAST(`qty` AS BIGNUMERIC)"),
        ("bigquery", CASES["latest timestamp"], "CAST('2024-07-01 10:00:00+00:00' AS TIMESTAMP)"),
        ("sqlserver", CASES["list with quotes"], "N'注文-😀'"),
        ("sqlserver", CASES["SQL with a boolean"], "SELECT CASE WHEN MAX([qty]) > 10 THEN 1 WHEN"),
        ("sqlserver", CASES["latest timestamp"], "CAST('2024-07-01 10:00:00' AS DATETIME2)"),
        ("sqlserver", Case("ratio", {"physicalType": "float8", **options(multipleOf=0.1)}, 0), "/ 0.1), 0)"),
        ("sqlserver", CASES["rows"], "COUNT_BIG(*)"),
    ],
)
def test_what_each_warehouse_needs_spelled_its_own_way(dialect, case, part):
    assert part in compiled(case, dialect).sql


def test_the_printed_script_runs_and_gives_the_values(cli, tmp_path):
    cases = [CASES[name] for name in ("unique number", "minimum", "earliest date", "relationship")]
    path = contract_of(*cases).save(tmp_path / "parcels.odcs.yaml").path
    databases = {
        "duckdb": duckdb.connect(rows.write_duckdb(tmp_path / "a.db")),
        "sqlite": sqlite3.connect(rows.write_sqlite(tmp_path / "b.db")),
    }
    for dialect, connection in databases.items():
        result = cli("sql", path, "--dialect", dialect, "--only", "duplicates,bound,relationship")
        assert result.exit_code == 0
        assert "-- parcels.odcs.yaml:" in result.stdout
        with closing(connection):
            values = [connection.execute(each).fetchone()[0] for each in result.stdout.split(";\n")[:-1]]
        assert values == [case.expected for case in cases]


def test_a_rule_that_cannot_be_written_is_a_comment_and_exit_2(cli, tmp_path):
    cases = [Case("code", options(pattern=r"(a)\1"), 0), CASES["minimum"]]
    result = cli("sql", contract_of(*cases).save(tmp_path / "a.odcs.yaml").path, "--dialect", "bigquery")
    assert result.exit_code == 2
    assert "-- error: The pattern" in result.stdout
    assert "`qty` < 0" in result.stdout


def test_variables_come_from_var_and_never_from_the_environment(monkeypatch):
    monkeypatch.setenv("LIMIT", "31337")
    case = Case(None, sql("SELECT COUNT(*) FROM {object} WHERE qty > ${LIMIT}"), 0)
    assert "LIMIT is set, but rules may not read it" in compiled(case, "trino").error
    assert "> 5" in compiled(case, "trino", variables={"LIMIT": "5"}).sql


def test_a_name_cannot_break_out_of_its_comment(cli, tmp_path):
    written = contract('schema: [{name: t, properties: [{name: "a\\nDROP TABLE t; --", required: true}]}]')
    result = cli("sql", written.save(tmp_path / "a.odcs.yaml").path, "--dialect", "postgres")
    assert [type(tree).__name__ for tree in sqlglot.parse(result.stdout, "postgres")] == ["Select"]


def test_without_a_server_the_dialect_is_asked_for(cli, tmp_path):
    path = contract("schema: [{name: t, properties: [{name: a, required: true}]}]").save(tmp_path / "a.odcs.yaml").path
    assert "--dialect" in cli("sql", path).stderr
    assert "sqlserver" in cli("sql", path, "--dialect", "oracle").stderr
