"""A run that checked less than it seems to is never plainly green."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

import studio
from studio.formats.reports import render_report
from tests.support.measuring import by_id, document

ID = {"name": "id", "logicalType": "integer", "required": True}
MAY_BE_EMPTY = {"metric": "rowCount", "mustBeGreaterOrEqualTo": 0}
CUSTOM = {"type": "custom", "engine": "soda", "implementation": "row_count > 0"}


def table(name="t", *quality, columns=(ID,)):
    return {"name": name, "properties": list(columns), "quality": list(quality)}


@pytest.fixture
def url(db):
    db.run("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE u AS SELECT 2 AS id; CREATE TABLE bare (id int)")
    return db.url


@pytest.mark.parametrize("quality", [(), (MAY_BE_EMPTY,), ({"metric": "rowCount", "mustBeGreaterThan": 0},)])
def test_a_filter_that_matches_no_row_checks_nothing(url, quality):
    report = studio.verify(document(table("t", *quality)), url, where="id = 9")
    assert report.exit_status == 2
    assert "Nothing was checked" in report.summary and "The filter matches no row." in report.summary
    assert by_id(report)["t.id.required"].outcome == "skipped"


def test_a_filter_that_misses_one_table_names_it_unless_it_may_be_empty(url):
    report = studio.verify(document(table("t"), table("u")), url, where="id = 1")
    assert (report.exit_status, [each.table for each in report.errors]) == (2, ["u"])
    assert studio.verify(document(table("t"), table("u", MAY_BE_EMPTY)), url, where="id = 1", strict=True).ok


def test_an_empty_table_warns_once(url):
    contract = document(table("bare", columns=[{**ID, "unique": True}]), table("t"))
    report = studio.verify(contract, url)
    assert [(each.id, each.message[:18]) for each in report.warnings] == [("bare.hasRows", "The table is empty")]
    assert (report.exit_status, studio.verify(contract, url, strict=True).exit_status) == (0, 1)


def test_a_rule_on_the_row_count_speaks_for_an_empty_table(url):
    assert studio.verify(document(table("bare", MAY_BE_EMPTY)), url, strict=True, only="id").ok
    floor = document(table("bare", {"metric": "rowCount", "mustBeGreaterThan": 0}))
    report = studio.verify(floor, url)
    assert (len(report.failures), report.warnings) == (1, [])
    assert len(studio.verify(floor, url, only="id").warnings) == 1


def formatted(name):
    return table("s", columns=[{"name": "code", "logicalType": "string", "logicalTypeOptions": {"format": name}}])


@pytest.mark.parametrize("unrunnable", [table("t", CUSTOM), formatted("iban")])
def test_strict_needs_every_check_to_run(duck, unrunnable):
    duck.run("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE s AS SELECT 'x' AS code")
    assert studio.verify(document(unrunnable), duck.url).ok
    report = studio.verify(document(unrunnable), duck.url, strict=True)
    assert report.exit_status == 2 and "1 cannot run here" in report.summary
    assert ElementTree.fromstring(render_report(report, "junit")).get("errors") == "1"
    assert studio.verify(document(unrunnable), duck.url, strict=True, metadata_only=True).ok
    assert studio.verify(document(unrunnable), duck.url, strict=True, only="type").ok


def test_strict_allows_prose(duck):
    duck.run("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE s AS SELECT 'x' AS code")
    prose = table("t", {"type": "text", "description": "Ids are never reused."})
    levels = [{"property": "frequency", "value": 1, "unit": "d"}]
    assert studio.verify(document(prose, formatted("password"), slaProperties=levels), duck.url, strict=True).ok


def test_a_gate_with_no_dependency_says_so_and_blocks_under_strict(cli):
    Path("t.odcs.yaml").write_text(document(table()).text)
    lax, strict = cli("gate", "t"), cli("gate", "t", "--strict")
    assert (lax.exit_code, strict.exit_code) == (0, 2)
    assert "t is open, but nothing was checked" in lax.stdout and "✓" not in lax.stdout
    assert "t is blocked, since nothing was checked" in strict.stdout


def test_a_gate_names_what_it_could_not_check(url):
    built = table("built", columns=[{**ID, "transformSourceObjects": ["t", "u"]}])
    contract = document(built, table("t", CUSTOM), {"name": "u"})
    gate = studio.gate("built", contract, url)
    assert gate.verdict == "built is open. Not checked, for want of a rule that runs: u. 1 rule cannot run here."
    strict = studio.gate("built", contract, url, strict=True)
    assert (strict.exit_status, strict.verdict) == (2, "built is blocked by t.")
