"""Every report says when it was made, on which database, of which versions, and with which filter."""

import json
from datetime import UTC, datetime
from html import unescape

import pytest

import studio
from studio.formats.reports import REPORT_FORMATS, render_report
from studio.verification.webhook import alert_text
from tests.support.measuring import document

ID = {"name": "id", "logicalType": "integer", "required": True, "unique": True}
BUILT = {"name": "built", "properties": [{"name": "id", "transformSourceObjects": ["t"]}]}
KITS = document({"name": "t", "properties": [ID]}, name="kits", version="4.5.6")


@pytest.fixture
def url(postgres):
    postgres.run("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE fresh AS SELECT 2 AS id")
    return postgres.url


def texts(report):
    rendered = {name: render_report(report, name) for name in REPORT_FORMATS}
    rendered |= {"str": str(report), "webhook": alert_text(report)}
    plain = {name: unescape(text.replace("\u200b", "")) for name, text in rendered.items()}
    return plain | {"markdown": plain["markdown"].replace("\\", "")}


def test_every_format_names_the_database_the_time_the_zone_and_the_version(url):
    start = datetime.now(UTC).replace(microsecond=0)
    report = studio.verify(KITS, url.replace("@", ":hunter2@") + "?application_name=hunter2", timezone="Asia/Tokyo")
    assert start <= report.run.started <= datetime.now(UTC)
    for name, text in texts(report).items():
        for fact in (url.rpartition("@")[2], "public", "Asia/Tokyo", "4.5.6", f"{report.run.started:%H:%M:%S}"):
            assert fact in text, name
        assert "hunter2" not in text and "Not a full check" not in text, name


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"only": "nulls"}, "--only nulls"),
        ({"where": "id < 7"}, "--where id < 7"),
        ({"metadata_only": True}, "--metadata-only"),
        ({"tables": {"t": "fresh"}}, "--table t=fresh"),
    ],
)
def test_a_filtered_pass_does_not_look_like_a_full_one(url, settings, words):
    report = studio.verify(KITS, url, **settings)
    assert report.ok and report.headline.endswith(f"Not a full check: {words}.")
    shown = texts(report)
    run = json.loads(shown.pop("json"))["run"]
    assert run["partial"] and all(run[key] == value for key, value in settings.items())
    assert [name for name, text in shown.items() if words not in text] == []


def test_a_gate_says_what_it_checked(url):
    contract = document({"name": "t", "properties": [ID]}, BUILT, version="4.5.6")
    gate = studio.gate("built", contract, url, tables={"t": "fresh"})
    assert gate.verdict == "built is open. Not a full check: --table t=fresh."
    for text in (str(gate), json.dumps(gate.to_json())):
        assert all(fact in text for fact in (url, "4.5.6", "fresh", f"{gate.report.run.started:%H:%M:%S}"))


def test_rules_that_an_option_excluded_take_one_line(url):
    shown = texts(studio.verify(KITS, url, metadata_only=True))
    for name in ("text", "markdown", "html", "github", "str"):
        assert shown[name].count("Only metadata was checked.") == 1 and "Skipped: 2 rules." in shown[name], name
