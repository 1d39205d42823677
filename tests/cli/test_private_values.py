"""Values that must not reach a report: those of the environment, and those of columns that are not plainly open."""

import json
from pathlib import Path

import pytest

import studio
from studio.contract import read_contract
from studio.sources import open_source
from studio.verification import Options
from studio.verification.masking import MASK
from studio.verification.run import judge_all, measure
from tests.support.measuring import document, sql_rule

SECRET = "424242"
BOUNDED = {"name": "id", "logicalType": "integer", "logicalTypeOptions": {"maximum": 9}}


def reading(token, **more):
    query = f"SELECT COUNT(*) FROM {{object}} WHERE id <> {token}"
    upstream = {
        "name": "t",
        "properties": [{"name": "id", "logicalType": "integer"}],
        "quality": [sql_rule("q", query)],
    }
    built = {"name": "built", "properties": [{"name": "id", "transformSourceObjects": ["t"]}]}
    return document(upstream, *([built] if more.pop("built", False) else []), **more)


@pytest.fixture
def url(duck, monkeypatch):
    duck.run(f"CREATE TABLE t AS SELECT {SECRET} AS id")
    monkeypatch.setenv("PIN", SECRET)
    return duck.url


@pytest.mark.parametrize("token", ["${PIN}", "${PIN:-1}"])
@pytest.mark.parametrize("command", ["verify", "gate", "sql", "stream", "export"])
def test_a_variable_that_is_set_and_not_allowed_is_an_error(url, cli, monkeypatch, command, token):
    Path("c.yaml").write_text(reading(token, built=command == "gate").text)
    Path("in.jsonl").write_text(f'{{"id": {SECRET}}}\n')
    arguments = {
        "verify": ["c.yaml", "--db", url],
        "gate": ["built", "--db", url],
        "sql": ["c.yaml", "--dialect", "duckdb"],
        "stream": ["c.yaml", "-i", "in.jsonl", "--dead-letter", "bad.jsonl"],
        "export": ["c.yaml", "--to", "dbt-source", "--dialect", "duckdb"],
    }[command]

    def run(*more):
        return cli(command, *arguments, *more)

    refused = run()
    assert (refused.exit_code == 2) is (command != "export")  # an export lists what it leaves out
    assert "PIN is set, but rules may not read it" in refused.output
    assert SECRET not in refused.output
    allowed = [run("--var", "PIN"), run("--var", f"PIN={SECRET}")]
    monkeypatch.setenv("STUDIO_VAR_PIN", SECRET)
    for ran in (*allowed, run()):
        assert ran.exit_code == 0 and "The variable" not in ran.output


def test_the_default_options_read_only_what_is_allowed(url, monkeypatch):
    def outcome(token):
        contract = read_contract(reading(token))
        return judge_all(contract, contract.rules, measure(contract, contract.rules, open_source(url), Options()))[
            -1
        ].outcome

    monkeypatch.setenv("STUDIO_VAR_CODE", SECRET)
    tokens = ["${PIN}", "${CODE}", "${STUDIO_VAR_CODE}", "${UNSET:-1}"]
    assert list(map(outcome, tokens)) == ["error", "pass", "pass", "fail"]
    assert studio.verify(reading("${PIN}"), url, variables={"PIN": SECRET}).ok


def test_a_server_reads_the_environment_and_no_report_quotes_it(url, cli, monkeypatch):
    monkeypatch.setenv("FILE", url)
    server = {"server": "here", "type": "duckdb", "database": "${FILE}"}
    assert studio.verify(reading(SECRET, servers=[server])).ok
    Path("c.yaml").write_text(reading("1", servers=[{**server, "schema": "${PIN}"}]).text)
    for more in ([], ["--db", url]):
        ran = cli("verify", "--format", "json", *more)
        assert ran.exit_code and "${PIN}" in ran.output and SECRET not in ran.output


def test_a_rule_cannot_read_the_environment_through_a_servers_schema(postgres, monkeypatch):
    monkeypatch.setenv("PIN", SECRET)
    postgres.run("CREATE TABLE t AS SELECT 1 AS id")
    server = {**open_source(postgres.url).server_entry("${PIN}", Path()), "server": "here"}
    table = {"name": "public.t", "quality": [sql_rule("q", "SELECT CAST('{schema}' AS int)")]}
    with pytest.raises(studio.StudioError, match=r"no table in the schema \$\{PIN\}"):
        studio.verify(document(table, servers=[server]), postgres.url)


def test_a_parents_server_reads_the_environment(url, duck, monkeypatch):
    monkeypatch.setenv("AREA", "sales")
    duck.run(f"CREATE SCHEMA sales; CREATE TABLE sales.p AS SELECT {SECRET} AS id")
    server = {"server": "here", "type": "duckdb", "database": url, "schema": "${AREA}"}
    parent = document({"name": "p", "properties": [{"name": "id"}]}, servers=[server], id="parent")
    child = document({"name": "t", "properties": [{"name": "id", "relationships": [{"to": "p.id"}]}]})
    assert [r.outcome for r in studio.verify([child, parent], url).results if r.kind == "relationship"] == ["pass"]


def test_samples_show_only_listed_columns_that_are_plainly_open(db):
    classes = {"a": "PHI", "b": "internal", "c": "Level 3", "d": "not public", "e": "Public", "f": "non-sensitive"}
    texts = ", ".join(f"'x' AS {name}" for name in (*classes, "plain", "unlisted"))
    db.run(f"""CREATE TABLE t AS SELECT 10 AS id, {texts}, '{{"inner": "x"}}'::json AS nested""")
    nested = {"name": "nested", "logicalType": "object", "properties": [{"name": "inner", "classification": "PCI"}]}
    columns = [BOUNDED, {"name": "plain"}, nested, *({"name": n, "classification": c} for n, c in classes.items())]
    (row,) = (
        studio.verify(document({"name": "t", "properties": columns}), db.url, samples=1)
        .failures[0]
        .to_json()["samples"]
    )
    assert {name for name, value in row.items() if value != MASK} == {"id", "plain", "e", "f"}


def test_samples_mask_a_column_that_any_listing_of_its_table_classifies(duck):
    duck.run("CREATE TABLE t AS SELECT 10 AS id, 'ann' AS who")
    first = {"name": "t", "properties": [BOUNDED, {"name": "who"}]}
    second = {"name": "again", "physicalName": "t", "properties": [{"name": "who", "classification": "pii"}]}
    report = studio.verify(document(first, second), duck.url, samples=1)
    assert json.dumps(report.failures[0].samples.rows, ensure_ascii=False) == f'[[10, "{MASK}"]]'
