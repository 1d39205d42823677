"""Numbers with more digits than a float holds, from the YAML text to the report."""

import json
import pickle
from decimal import Decimal

import pytest

import studio
from studio.contract import read_contract
from studio.contract.write.threshold_edits import read_threshold
from studio.formats.reports import REPORT_FORMATS, render_report
from tests.support.contracts import contract

ONE, TWO = "12345678901234567.01", "12345678901234567.02"


def summed(threshold):
    rule = f"{{id: total, type: sql, query: 'SELECT SUM(n) FROM t', {threshold}}}"
    return contract(f"schema: [{{name: t, quality: [{rule}]}}]")


def column(settings):
    return contract(f"schema: [{{name: t, properties: [{{name: n, logicalType: number, {settings}}}]}}]")


@pytest.fixture
def url(db):
    db.run(f"CREATE TABLE t (n decimal(30, 2)); INSERT INTO t VALUES ({ONE})")
    return db.url


def test_thresholds_compare_exactly(url):
    wanted = {
        f"mustBe: {TWO}": 1,
        f"mustBe: {ONE}": 0,
        f"mustNotBe: {TWO}": 0,
        f"mustBeLessThan: {TWO}": 0,
        f"mustBeGreaterThan: {ONE}": 1,
        f"mustBeBetween: [{TWO}, 12345678901234567.03]": 1,
        "mustBeGreaterThan: 12345678901234567.0": 0,
        "mustBeLessOrEqualTo: 12345678901234567": 1,
    }
    assert {each: studio.verify(summed(each), url).exit_status for each in wanted} == wanted


def test_every_report_shows_the_digits_that_differ(url):
    report = studio.verify(summed(f"mustBe: {TWO}"), url)
    for name in REPORT_FORMATS:
        text = render_report(report, name).replace("\\", "")
        assert "12,345,678,901,234,567.01" in text and "12,345,678,901,234,567.02" in text, name
    (result,) = json.loads(render_report(report, "json"), parse_float=Decimal)["results"]
    assert (result["value"], result["threshold"]) == (Decimal(ONE), {"mustBe": Decimal(TWO)})


def test_bounds_and_listed_values_compare_exactly(url):
    listed = "quality: [{{metric: invalidValues, arguments: {{validValues: [{}]}}, mustBe: 0}}]".format
    wanted = {
        f"logicalTypeOptions: {{minimum: {TWO}}}": 1,
        f"logicalTypeOptions: {{minimum: {ONE}, exclusiveMaximum: {TWO}}}": 0,
        listed(TWO): 1,
        listed(f"{TWO}, {ONE}"): 0,
    }
    assert {each: studio.verify(column(each), url).exit_status for each in wanted} == wanted


@pytest.mark.parametrize(
    ("value", "limit", "shown"),
    [
        ("1234.04", "1234", "1,234.04; the limit is = 1,234."),
        ("0.1234567890123", "0.1234567890124", "0.1234567890123; the limit is = 0.1234567890124."),
        ("100000000000000000001", "100000000000000000002", "100,000,000,000,000,000,001; the limit is = 100,"),
    ],
)
def test_a_value_never_looks_like_a_limit_that_it_misses(duck, value, limit, shown):
    duck.run(f"CREATE TABLE t AS SELECT {value} AS n")
    assert shown in studio.verify(summed(f"mustBe: {limit}"), duck.url).failures[0].message


@pytest.mark.parametrize(("limit", "ok"), [("33.333333333333333333334", True), ("33.333333333333333333333", False)])
def test_a_share_is_exact(duck, limit, ok):
    duck.run("CREATE TABLE t AS SELECT unnest([1.5, 2.5, NULL]) AS n")
    rule = f"quality: [{{metric: nullValues, unit: percent, mustBeLessOrEqualTo: {limit}}}]"
    assert studio.verify(column(rule), duck.url).ok is ok


def test_the_last_digit_survives_an_edit_and_counts_as_a_change():
    before, path = summed(f"mustBeLessThan: {ONE}"), ("schema", 0, "quality", 0, "mustBeLessThan")
    typed = read_threshold(TWO, read_contract(before).rules[0]).threshold.written
    after = before.set(path, pickle.loads(pickle.dumps(typed)))
    assert after.text == before.set(path, Decimal(TWO)).text == before.text.replace(ONE, TWO)
    assert studio.lint(after) == []
    assert [each.direction for each in studio.compare(before, after).changes] == ["looser"]


def test_a_batch_is_judged_exactly():
    total = "quality: [{type: sql, query: 'SELECT SUM(n) FROM {object}', mustBeLessThan: %s}]"
    for limit, ok in ((ONE, False), (TWO, True)):
        checker = studio.BatchChecker(column(f"physicalType: 'decimal(30,2)', {total % limit}"))
        assert checker.check([f'{{"n": {ONE}}}']).report.ok is ok


@pytest.mark.parametrize("target", ["soda", "dbt-source"])
def test_every_digit_survives_an_export_and_its_import(tmp_path, target):
    total = f"quality: [{{type: sql, query: 'SELECT SUM(n) FROM {{object}}', mustBe: {ONE}}}]"
    exported = studio.export(column(f"logicalTypeOptions: {{minimum: {TWO}}}, {total}"), target).text
    (tmp_path / "out.yml").write_text(exported)
    (imported,) = studio.import_(tmp_path / "out.yml").documents
    for text in (exported, imported.text):
        assert ONE in text and TWO in text and "34568" not in text


def test_a_sodacl_threshold_keeps_every_digit(tmp_path):
    (tmp_path / "checks.yml").write_text(f"checks for t:\n  - sum(n) = {TWO}\n")
    assert f"mustBe: {TWO}" in studio.import_(tmp_path / "checks.yml").documents[0].text
