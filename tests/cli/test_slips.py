"""Slips in a command or a call, which must never pass, leak or destroy."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import studio
from tests.support.contracts import contract

KITS = contract("schema: [{name: kits, properties: [{name: id, logicalType: integer, required: true}]}]")
URL = "postgresql://ann:hunter2@127.0.0.1:1/shop"


@pytest.fixture
def verify(duck, cli):
    duck.run("CREATE TABLE kits AS SELECT 1 AS id")
    Path("kits.yaml").write_text(KITS.text)
    return lambda *more: cli("verify", "--db", duck.url, *more)


def test_a_file_that_cannot_be_read_is_an_error_and_hides_no_other(verify, cli):
    Path("powershell.yaml").write_text(KITS.text, encoding="utf-16")
    ran = verify("--format", "json")
    report = json.loads(ran.stdout)
    assert (ran.exit_code, [each["outcome"] for each in report["results"]]) == (2, ["pass", "pass"])
    assert [(each["file"], each["code"]) for each in report["problems"]] == [("powershell.yaml", "unreadable")]
    assert cli("lint", ".").exit_code == 1


def test_a_file_named_twice_is_verified_once(verify):
    assert "✓ 2 passed." in verify(".", Path("kits.yaml").absolute()).stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--only", "id, kitz"], "No rule matches `kitz`. Did you mean `kits`?"),
        (["--timeout", "nan"], "A timeout is a number"),
        (["--table", "kits="], "name both"),
        (["--db", ""], "name is empty"),
        (["--db", "duckdb:///:memory:"], "in memory cannot be reached"),
        (["--db", "postgresql://127.0.0.1:1/shop;password=hunter2"], "options follow `?`"),
        ([URL], "A database goes after --db"),
        (["x" * 300], "x" * 300),
    ],
)
def test_a_slip_is_named_and_exits_2(verify, arguments, words):
    ran = verify(*arguments)
    assert ran.exit_code == 2
    assert words in ran.output
    assert "hunter2" not in ran.output


def test_a_url_in_the_wrong_place_is_quoted_without_its_password(verify, cli, duck):
    for arguments in ([URL], ["diff", "a", "b", URL], ["draft", URL, "--db", duck.url]):
        assert "ann:***@" in cli(*arguments).stderr
    assert "Did you mean `studio verify`?" in cli("verfy", "kits.yaml").stderr


def test_a_report_replaces_only_a_report(verify, duck):
    Path("kits.odcs.json").write_text(json.dumps(KITS.data))
    Path("kits.csv").write_text("id\n1\n")
    Path("kits.json").write_text('[{"id": 1}]')
    for db, name in [(duck.url, "kits.odcs.json"), (duck.url, "kits.csv"), ("kits.csv", duck.url), ("kits.json",) * 2]:
        before = Path(name).read_bytes()
        assert verify("kits.yaml", "-o", name, "--db", db).exit_code == 2
        assert Path(name).read_bytes() == before
    assert [verify("kits.yaml", "--format", "json", "-o", "report.json").exit_code for _ in range(2)] == [0, 0]


def test_a_reader_that_leaves_early_does_not_change_the_verdict(tmp_path):
    (tmp_path / "kits.yaml").write_text(KITS.text)
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run([sys.executable, "-m", "studio", "lint", tmp_path], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_python_values_work_and_a_failed_report_is_false(duck):
    duck.run("CREATE TABLE kits AS SELECT 5 AS id")
    rule = {"id": "big", "type": "sql", "query": "SELECT COUNT(*) FROM kits WHERE id > ${N}", "mustBe": 0}
    document = KITS.set(("schema", 0, "quality"), [rule])
    assert studio.verify(document, f"duckdb:///{duck.url}?access_mode=read_only", only=["big"], variables={"N": 5})
    assert not studio.verify(document, duck.url, variables={"N": 4})
    for wrong in (KITS.text, KITS.data, None, []):
        with pytest.raises(studio.StudioError, match=r"not a path|not a contract|No contract was given"):
            studio.verify(wrong, duck.url)
    with pytest.raises(studio.StudioError, match="A path is a tuple"):
        KITS.set("version", "2.0.0")


@pytest.mark.parametrize(("name", "outcome"), [("latncy", "error"), ("freshnes", "error"), ("timeToRepair", "skipped")])
def test_a_misspelt_service_level_is_not_skipped(duck, name, outcome):
    duck.run("CREATE TABLE kits AS SELECT 1 AS id")
    document = KITS.set(("slaProperties",), [{"property": name, "value": 1, "unit": "d", "element": "kits.id"}])
    assert studio.verify(document, duck.url).results[-1].outcome == outcome


def test_a_warning_of_extra_columns_does_not_count_as_checking_the_chosen_rule(duck):
    duck.run("CREATE TABLE kits AS SELECT 1 AS id, 2 AS extra")
    document = KITS.set(("schema", 0, "quality"), [{"id": "words", "type": "text", "description": "Kept with care."}])
    assert studio.verify(document, duck.url, only="words").exit_status == 2
    assert studio.verify(document, duck.url).exit_status == 0


def test_a_server_that_cannot_be_reached_is_shown_with_its_tokens():
    document = KITS.set(("servers",), [{"server": "s", "type": "duckdb", "database": "${NAME}.duckdb"}])
    with pytest.raises(studio.StudioError, match=r"\$\{NAME\}\.duckdb"):
        studio.verify(document, variables={"NAME": "hushed"})


def test_of_several_servers_the_one_with_this_database_gives_the_schema(postgres):
    postgres.run(
        "CREATE TABLE kits AS SELECT 1 AS id; CREATE SCHEMA live; CREATE TABLE live.kits AS SELECT NULL::int id"
    )
    place = {"type": "postgres", "host": "127.0.0.1", "port": 1}
    servers = [
        {"server": "test", **place, "database": "other", "schema": "trial"},
        {"server": "live", **place, "database": postgres.url.rpartition("/")[2], "schema": "live"},
    ]
    assert [each.id for each in studio.verify(KITS.set(("servers",), servers), postgres.url).failures] == [
        "kits.id.required"
    ]


def test_saving_from_another_working_folder_makes_no_stray_copy(tmp_path, monkeypatch):
    (tmp_path / "kits.yaml").write_text(KITS.text)
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path)
    document = studio.load("kits.yaml")
    monkeypatch.chdir("other")
    with pytest.raises(studio.StudioError, match="another working folder"):
        document.save()
    assert not os.listdir()
