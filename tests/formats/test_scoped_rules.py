"""Scoped rules, business rules and calendar service levels, in each export and import."""

import pytest
import yaml

import studio
from studio.api.conversions import export
from studio.contract import labels, read_contract
from studio.contract.scopes.scoped_rules import scope_of
from studio.formats.account import Fate
from tests.formats.samples import EVERY_RULE_SQL, imported_text, rules_in
from tests.formats.scoped_samples import RULES, scoped_contract
from tests.formats.test_round_trip import FORMATS, assert_round_trip
from tests.support.contracts import contract

CALENDAR = {"skipped_frequency", "skipped_loaded_by"}


@pytest.fixture(scope="module")
def scoped():
    return scoped_contract()


def checks_in(text, key):
    """Each check's column, kind and settings, by its name."""
    data = yaml.safe_load(text)
    table = data["models"][0] if "models" in data else data
    found = [(c.get("name"), each) for c in (table | {"name": None}, *table["columns"]) for each in c.get(key, ())]
    return {
        body.get("qualifier") or body.get("name"): (column, kind, body)
        for column, each in found
        if isinstance(each, dict)
        for kind, body in each.items()
        if body
    }


def test_the_samples_have_the_outcomes_that_their_ids_say(db):
    db.run(EVERY_RULE_SQL)
    document = scoped_contract(db.engine)
    assert studio.lint(document) == []
    results = [each for each in studio.verify(document, db.url).results if each.rule.id and each.id not in CALENDAR]
    assert {r.id: r.outcome.value for r in results} == {
        r.id: r.id.split("_")[0].replace("empty", "warn") for r in results
    }


def test_a_scope_is_the_where_of_an_ordinary_dbt_test(scoped):
    tests = checks_in(export(scoped, "dbt").text, "data_tests")
    ordinary = {
        name: kind
        for name, (_, kind, body) in tests.items()
        if name in RULES and "where" in body["config"] and body.get("arguments", {}).get("column_name") != "1"
    }
    assert ordinary == {name: kind for name, (_, _, kind, _) in RULES.items() if kind}
    column, _, body = tests["pass_nulls"]
    assert (column, body["config"]["where"], body.get("arguments")) == ("email", "region = 'north'", None)
    assert "{{ '{' }}{ x }}" in tests["fail_jinja"][2]["config"]["where"]


def test_a_scope_is_the_filter_of_an_ordinary_soda_check(scoped):
    checks = checks_in(export(scoped, "soda").text, "checks")
    filtered = {name: kind for name, (_, kind, body) in checks.items() if name in RULES and "filter" in body}
    assert filtered == {name: kind for name, (*_, kind) in RULES.items() if kind}
    assert checks["pass_key"][2]["filter"].startswith(
        "(region = 'north') AND region IS NOT NULL AND code IS NOT NULL\n"
    )


@pytest.mark.parametrize("to", FORMATS)
def test_they_come_back_and_what_differs_is_reported(scoped, tmp_path, to):
    exported, carried, back = assert_round_trip(scoped, to, tmp_path)
    assert {e.rule.id for e in exported.entries if e.fate is Fate.LEFT_OUT} == CALENDAR
    assert {"scopes", "days"} <= {e.what for e in exported.entries if e.fate is Fate.NOTE}
    assert {rule.id for rule in back} == {rule.id for rule in carried}


def test_a_second_dbt_export_changes_nothing_and_a_new_scope_replaces_the_old(scoped, tmp_path):
    file = tmp_path / "schema.yml"
    file.write_text(first := export(scoped, "dbt").text, encoding="utf-8")
    assert export(scoped, "dbt", output=file).text == first
    moved = scoped.with_text(scoped.text.replace("'north'", "'east'"))
    merged, fresh = (checks_in(export(moved, "dbt", output=each).text, "data_tests") for each in (file, None))
    assert merged == fresh != checks_in(first, "data_tests")


NULLS = """
    servers: [{server: s, type: postgres, host: 127.0.0.1, port: 1, database: d}]
    schema:
      - name: orders
        properties:
          - name: email
            quality:
              - type: sql
                query: "SELECT COUNT(CASE WHEN {property} IS NULL THEN 1 END) FROM {object}\\nWHERE live"
                mustBe: 0
"""


def test_a_hand_written_dbt_test_with_the_same_where_is_left_alone(tmp_path):
    file = tmp_path / "schema.yml"
    file.write_text("models: [{name: orders, columns: [{name: email, data_tests: [not_null: {where: live}]}]}]")
    (model,) = yaml.safe_load(export(contract(NULLS), "dbt", output=file).text)["models"]
    assert model["columns"][0]["data_tests"] == [{"not_null": {"where": "live"}}]


def test_a_marked_test_with_its_scope_in_its_sql_is_read_and_then_replaced(tmp_path):
    text = r"""
models:
  - name: orders
    data_tests:
      - not_null:
          name: orders_email_sql
          arguments: {column_name: CASE WHEN live AND "email" IS NULL THEN NULL ELSE 1 END}
          config:
            meta:
              contract_rule: '{"format": 1, "kind": "sql", "sql": "SELECT COUNT(CASE WHEN {property} IS NULL THEN 1 END)
                FROM {object}\nWHERE live", "field": "email", "unit": "", "digest": "1be8e196"}'
"""
    assert labels.describe(rules_in(imported_text(tmp_path, text))[-1]) == "never null where live"
    merged = export(contract(NULLS), "dbt", output=tmp_path / "checks.yml")
    assert checks_in(merged.text, "data_tests") == checks_in(export(contract(NULLS), "dbt").text, "data_tests")
    assert "Replaced by the contract's: never null where live." in [entry.reason for entry in merged.entries]


@pytest.mark.parametrize("to", ["dbt", "soda"])
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("name: email\n", "name: phone\n", ("phone", "live")), ("  live\n", "  paid\n", ("email", "paid"))],
)
def test_an_edited_column_or_filter_is_imported_as_it_now_stands(tmp_path, to, old, new, expected):
    text = export(contract(NULLS), to).text.replace("where: live", "where:  live")
    (rule,) = filter(scope_of, rules_in(imported_text(tmp_path, text.replace(old, new))))
    assert (rule.column, scope_of(rule).where) == expected


DBT = "models: [{name: orders, columns: [{name: a, data_tests: [%s]}]}]"
SODA = "dataset: s/d/public/orders\ncolumns: [{name: a, checks: [%s]}]"


@pytest.mark.parametrize(
    ("file", "check", "words"),
    [
        (DBT, "not_null: {where: b OR c}", "never null where b OR c"),
        (DBT, "not_null: {where: day >= current_date - 1 and day < current_date}", "never null yesterday"),
        (DBT, "unique: {where: live}", "unique where live"),
        (DBT, "accepted_values: {values: [x, z], where: live}", "one of x, z where live"),
        (DBT, "dbt_utils.not_null_proportion: {at_least: 0.9, where: live}", "nulls ≤ 10% where live"),
        (SODA, "missing: {filter: live, threshold: {metric: percent, must_be_less_than: 2}}", "nulls < 2% where live"),
        (SODA, "duplicate: {filter: live, threshold: {must_be_less_than: 3}}", "duplicates < 3 where live"),
        (SODA, "invalid: {filter: live, valid_min: 0}", "≥ 0 where live"),
        (SODA, "row_count: {filter: live, threshold: {must_be_less_than: 9}}", "rows < 9 where live"),
        (SODA, "freshness: {filter: live, threshold: {must_be_less_than: 9}}", "freshness ≤ 9 h where live"),
    ],
)
def test_an_imported_filter_reads_as_a_scope(tmp_path, file, check, words):
    (rule,) = filter(scope_of, rules_in(imported_text(tmp_path, file % check)))
    assert labels.describe(rule) == words


def test_a_filter_that_soda_ignores_is_reported(tmp_path):
    imported = imported_text(tmp_path, SODA % "metric: {filter: live, expression: max(a), threshold: {must_be: 2}}")
    assert [entry.fate for entry in imported.entries] == [Fate.CHANGED]


def test_a_window_in_a_condition_survives_a_filter(tmp_path):
    check = "failed_rows: {filter: live, expression: a IS NULL AND day >= CURRENT_DATE - 3}"
    sql = rules_in(imported_text(tmp_path, SODA % check))[-1].measure.sql
    assert all(part in sql for part in ("live", "a IS NULL", "day >= CURRENT_DATE - 3"))


@pytest.mark.parametrize("to", ["pydantic", "jsonschema"])
def test_a_record_export_accounts_for_each(scoped, to):
    fates = {e.rule.id: e.fate for e in export(scoped, to).entries if e.rule and e.rule.id}
    assert fates.keys() == {rule.id for rule in read_contract(scoped).rules if rule.id}
    assert {fates[name] for name in (*CALENDAR, "pass_hours", "fail_each", "pass_unique", "fail_share")} == {
        Fate.LEFT_OUT
    }
    assert {fates[name] for name in ("pass_nulls", "pass_list", "fail_if")} == {Fate.CARRIED}


def test_a_pydantic_model_holds_only_records_in_scope_to_a_rule():
    names = {}
    live = NULLS.replace("- name: email", "- {name: live, logicalType: boolean}\n          - name: email")
    exec(export(contract(live), "pydantic").text, names)
    assert names["Orders"](live=False).email is names["Orders"]().email is None
    with pytest.raises(ValueError, match="email"):
        names["Orders"](live=True)


@pytest.mark.parametrize("to", ["markdown", "html"])
def test_a_page_states_each(duck, to):
    duck.run(EVERY_RULE_SQL)
    text = export(scoped_contract("duckdb"), to, duck.url).text
    assert all(words in text for words in ("Is loaded every day", "for each region", "if region is south"))
