"""Each way for a contract or a rule to drop out of a run. It is checked, or named."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import studio
from tests.support.contracts import contract
from tests.support.measuring import document

GOOD = contract("schema: [{name: t, properties: [{name: id, logicalType: integer}]}]").text
BAD = contract("schema: [{name: u, properties: [{name: id, logicalType: integer, required: true}]}]").text
BAD = BAD.replace("id: test", "id: other")


def write(name, text=BAD):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.fixture
def verify(duck, cli):
    duck.run("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE u AS SELECT NULL::int AS id")
    write("contracts/good.yaml", GOOD)
    return lambda *more: cli("verify", "contracts", "--db", duck.url, *more)


def test_a_linked_folder_is_read_once(verify):
    write("elsewhere/bad.yaml")
    write("not_asked_for.yaml")
    for name, target in {"one": "../elsewhere", "two": "../elsewhere", "self": ".", "up": ".."}.items():
        Path("contracts", name).symlink_to(target)
    ran = verify()
    assert ran.exit_code == 1 and "✗ 1 failed, 2 passed." in ran.stdout


@pytest.mark.parametrize(("name", "target"), [("team", "../gone"), ("team.yaml", "gone.yaml"), ("loop", "loop")])
def test_a_broken_link_is_an_error(verify, cli, name, target):
    Path("contracts", name).symlink_to(target)
    others = [["gate", "t", "contracts"], ["sql", "contracts", "--dialect", "duckdb"], ["diff", *["contracts"] * 2]]
    for ran in (verify(), *(cli(*each) for each in others)):
        assert ran.exit_code == 2 and f"Cannot read contracts/{name}" in ran.output
    assert cli("lint", "contracts").exit_code == 1


@pytest.mark.parametrize(("locked", "mode"), [("team", 0), ("team", 0o444), ("team/bad.yaml", 0)])
def test_what_may_not_be_read_is_an_error(verify, tmp_path, locked, mode):
    write("contracts/team/bad.yaml")
    assert studio.lint("contracts") == []  # and all is imported, while that is allowed
    tmp_path.chmod(0o755)
    Path("contracts", locked).chmod(mode)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root may read anything
    try:
        report = studio.verify("contracts", only="nothing")
    finally:
        os.seteuid(user)
        Path("contracts", locked).chmod(0o755)
    (problem,) = report.problems
    assert report.invalid and "contracts/team" in problem.message and "Permission denied" in problem.message


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        (".team/bad.yaml", BAD, "is in .team"),
        ("target/sales/bad.yaml", BAD, "is in target"),
        (".bad.yaml", BAD, "is hidden"),
        ("bad.yaml.txt", BAD, "is not named"),
        ("bad.yaml", "", "is empty"),
        ("bad.odcs", BAD, "is not named"),
        ("bad.json", document({"name": "u"}).text, "is not named"),
        ("bad.yaml", BAD.replace("kind: Data", "knd: Data").replace("apiVersion", "api"), "lacks `kind"),
    ],
    ids=range(8),
)
def test_a_contract_that_the_search_does_not_take_is_named(verify, cli, name, text, reason):
    write(f"contracts/{name}", text)
    write("contracts/dbt_project.yml", "name: shop\n")
    write("contracts/rows.json", '[{"kind": "box"}]')
    (note,) = json.loads(verify("--format", "json").stdout)["run"]["left_out"]
    assert note.startswith(f"contracts/{name} {reason}")
    others = [["gate", "t"], ["lint"], ["sql", "--dialect", "duckdb"], ["diff", "contracts"]]
    for ran in (verify(), *(cli(*each, "contracts") for each in others)):
        assert f"Left out: {note}" in ran.output
    assert note not in verify(f"contracts/{name}").output


def test_a_proposal_and_a_contract_without_tables_are_named(verify):
    write("contracts/proposals/u.yaml", BAD.replace("active", "proposed"))
    write("contracts/bare.yaml", contract("").text)
    shown = verify().stdout
    assert "Left out: contracts/proposals/u.yaml is a proposal.\nLeft out: contracts/bare.yaml has no table." in shown


@pytest.mark.parametrize(
    "body",
    [
        "schema: [{name: t, quality: [{rule: rowCount, mustBe: 1, quality: [{rule: rowCount, mustBe: 5}]}]}]",
        "schema: [{name: t, quality: [{rule: rowCount, query: SELECT 1, mustBe: 1}]}]",
        "schema: [{name: t, quality: [{rule: rowCount, arguments: [id], mustBe: 1}]}]",
        "schema: [{name: t, properties: [{name: id}]}]\n"
        "servers: [{server: s, type: duckdb, database: d, quality: [{rule: rowCount, mustBe: 5}]}]",
    ],
)
def test_a_misplaced_rule_that_an_old_schema_allows_is_an_error(verify, body):
    write("contracts/good.yaml", contract(body, "v3.0.2").text)
    assert verify().exit_code == 2


def test_sql_names_a_slip_in_its_filter_and_rules_that_a_mistake_hides(verify, cli):
    write("contracts/bad.yaml")
    ran = cli("sql", "contracts", "--dialect", "duckdb", "--only", "u,zz")
    assert ran.exit_code == 2 and "No rule matches `zz`" in ran.stderr
    for text in (BAD.replace("required", "requird"), BAD + "  - ]"):
        write("contracts/third.yaml", text)
        ran = cli("sql", "contracts", "--dialect", "duckdb")
        assert ran.exit_code == 2 and "-- error: contracts/third.yaml" in ran.stdout


@pytest.mark.parametrize(
    ("file", "link", "target"),
    [
        ("contracts/u.odcs.json", None, None),
        ("shared/u.yaml", "contracts/u.yaml", "../shared/u.yaml"),
        ("shared/u.yaml", "contracts/shared", "../shared"),
    ],
)
def test_diff_sees_the_earlier_version_of_each_file_that_it_finds(cli, file, link, target):
    column = {"name": "id", "required": True}
    write(file, document({"name": "u", "properties": [column]}).text)
    Path("contracts").mkdir(exist_ok=True)
    if link:
        Path(link).symlink_to(target)
    for command in ("init -q", "add .", "-c user.name=team -c user.email=team@example.org commit -qm first"):
        subprocess.run(["git", *command.split()], check=True)
    write(file, document({"name": "u", "properties": []}).text)
    assert cli("diff", "contracts", "--against", "HEAD", "--check").exit_code == 1
