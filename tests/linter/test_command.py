import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import studio
from studio.contract.discovery import FileKind, find_contracts, recognise
from studio.document import Document
from studio.locations import shipped
from tests.linter.places import at_root, in_column

ROOT = Path(__file__).parents[2]
OTHER_FILES = [
    ("version: 2\nmodels:\n  - name: orders\n", FileKind.DBT, "studio import"),
    ("sources:\n  - name: shop\n", FileKind.DBT, "studio import"),
    ("checks for orders:\n  - row_count > 0\n", FileKind.SODACL, "studio import"),
    ("dataset: a\nchecks:\n  - type: rows_exist\n", FileKind.SODA_CONTRACT_V3, "studio import"),
    ("dataset: a/b/c\ncolumns:\n  - {name: a, checks: [missing: ]}\n", FileKind.SODA_CONTRACT_V4, "studio import"),
    ("data_source shop:\n  type: postgres\n", FileKind.SODA_DATA_SOURCE, "--db"),
    ("type: postgres\nname: shop\nconnection: {password: hunter2}\n", FileKind.SODA_DATA_SOURCE, "--db"),
    ("dataContractSpecification: 1.1.0\nid: a\nmodels: {a: {}}\n", FileKind.UNKNOWN, "Data Contract Specification"),
    ("apiVersion: apps/v1\nkind: Deployment\nstatus: {}\n", FileKind.UNKNOWN, "not a contract"),
    ("", FileKind.UNKNOWN, "it is empty"),
    ("- a\n", FileKind.UNKNOWN, "it is a list"),
    ("id,name\n1,a\n", FileKind.UNKNOWN, "plain text"),
]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(("text", "kind", "words"), OTHER_FILES)
def test_another_kind_of_file_is_named(text, kind, words):
    assert recognise(Document(text).data) is kind
    [problem] = studio.lint(Document(text))
    assert (problem.level, problem.code) == ("error", "not-a-contract")
    assert words in problem.message


def test_a_folder_gives_its_contracts_and_nothing_else(cli):
    contracts = {
        "a.odcs.yaml": "kind: [",
        "deep/b.yml": "\ufeff" + at_root(""),
        "deep/c.yaml": at_root("").replace("kind", "knd"),
        "deep/d.yaml": json.dumps(Document(at_root("")).data),
    }
    others = {
        ".hidden/a.odcs.yaml": "",
        "ci.yaml": "steps:\n  - run: 'grep kind: DataContract'\n",
        "e.txt": at_root(""),
    }
    for name, text in (contracts | others).items():
        write(name, text)
    assert find_contracts([".", "a.odcs.yaml"]) == list(map(Path, contracts))


def test_each_format_and_exit_status(cli):
    write("good.odcs.yaml", in_column(""))
    write("warned.odcs.yaml", at_root("description: {purpse: a}"))
    write("bad, 100%.odcs.yaml", in_column("requird: true"))
    write("latin.odcs.yaml", at_root("name: Größe").encode("latin-1"))
    assert cli("lint", "good.odcs.yaml").stdout == "No problems in 1 file.\n"
    assert [cli("lint", "warned.odcs.yaml", *more).exit_code for more in ([], ["--strict"])] == [0, 1]
    assert cli("lint", "absent.yaml").exit_code == 2

    text = cli("lint", ".")
    assert text.exit_code == 1
    assert text.stdout.startswith("bad, 100%.odcs.yaml:11:9: error: `requird` is not a column setting.")
    assert "not UTF-8" in text.stdout
    assert text.stdout.endswith("2 errors and 1 warning in 4 files. `--fix` mends 2.\n")
    assert json.loads(cli("lint", ".", "--format", "json").stdout)["problems"][0] == {
        "file": "bad, 100%.odcs.yaml",
        "line": 11,
        "column": 9,
        "level": "error",
        "code": "unknown-key",
        "message": "`requird` is not a column setting. Did you mean `required`?",
        "fixable": True,
    }
    annotations = cli("lint", ".", "--format", "github").stdout
    assert annotations.startswith("::error file=bad%2C 100%25.odcs.yaml,line=11,col=9,title=unknown-key::`requird`")


def test_fix_writes_says_what_it_did_and_reports_the_rest(cli):
    write("a.odcs.yaml", in_column("requird: true\ncolour: red"))
    first = cli("lint", "--fix", ".")
    assert first.stderr == "a.odcs.yaml: fixed: rename `requird` to `required`\n"
    assert (first.exit_code, "`colour`" in first.stdout) == (1, True)
    assert Path("a.odcs.yaml").read_text() == in_column("required: true\ncolour: red")
    written = Path("a.odcs.yaml").stat()
    assert cli("lint", "--fix", ".").stderr == ""
    assert Path("a.odcs.yaml").stat().st_ino == written.st_ino


def test_upgrade_takes_the_files_that_it_can(cli):
    write("a.odcs.yaml", in_column("", None))
    write("b.odcs.yaml", in_column(""))
    result = cli("lint", "--upgrade", "v3.2.0", ".")
    assert (result.exit_code, "a.odcs.yaml: Cannot upgrade" in result.stderr) == (2, True)
    assert [studio.load(f"{name}.odcs.yaml").data["apiVersion"] for name in "ab"] == ["v3.1.0", "v3.2.0"]


def test_a_house_schema_adds_its_own_rules(cli):
    write("rules/domain.yaml", "enum: [sales]")
    standard = {"$ref": "https://example.test/odcs-json-schema-v3.1.0.json"}
    house = {"allOf": [standard], "required": ["tenant"], "properties": {"domain": {"$ref": "domain.yaml"}}}
    write("rules/house.json", json.dumps(house))
    write("a.yaml", at_root("domain: sales\ntenant: a"))
    write("b.yaml", in_column("requird: true\nunique: maybe") + "domain: hr\n")
    assert cli("lint", "a.yaml", "--json-schema", "rules/house.json").exit_code == 0
    assert [(each.line, each.message) for each in studio.lint("b.yaml", "rules/house.json")] == [
        (1, "The contract needs `tenant`, by house.json."),
        (11, "`requird` is not a column setting. Did you mean `required`?"),
        (12, "`unique` must be true or false, not `maybe`."),
        (13, "`domain` must be `sales`, not `hr`, by house.json."),
    ]


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"required": ["team", "tenant"]}, "The contract needs `team` and `tenant`"),
        ({"anyOf": [{"required": ["team"]}, {"required": ["tenant"]}]}, "The contract needs `team`, or needs `tenant`"),
        ({"properties": {"schema": {"items": {"required": ["tags"]}}}}, "This table needs `tags`"),
        ({"properties": {"id": {"pattern": "^urn:"}}}, "`id` must match `^urn:`"),
        ({"properties": {"id": {"pattern": r"^\p{Lu}"}}}, "`id` is not in an allowed form"),
        ({"properties": {"id": {"minLength": 9}}}, "`id` must have at least 9 characters"),
        ({"patternProperties": {"[^a]$": {}, "schema": {}}, "additionalProperties": False}, None),
        ({"patternProperties": {"[^a]$": {}}, "additionalProperties": False}, "`schema` is not allowed"),
        (
            {
                "$id": "https://example.test/h.json",
                "$defs": {"a": {"const": 1}},
                "properties": {"id": {"$ref": "#/$defs/a"}},
            },
            "`id` must be `1`, not `test`",
        ),
    ],
)
def test_a_house_rule_is_put_in_words(tmp_path, schema, message):
    write(tmp_path / "h.json", json.dumps(schema))
    problems = studio.lint(Document(in_column("")), tmp_path / "h.json")
    assert [problem.message for problem in problems] == ([f"{message}, by h.json."] if message else [])


@pytest.mark.parametrize(
    ("schema", "words"),
    [("{", "not valid JSON"), ("[]", "not a JSON Schema"), ('{"type": "txt"}', "not a valid JSON Schema")],
)
def test_a_broken_house_schema_stops_the_run(cli, schema, words):
    write("house.json", schema)
    write("a.yaml", at_root(""))
    result = cli("lint", "a.yaml", "--json-schema", "house.json")
    assert (result.exit_code, words in result.stderr) == (2, True)


@pytest.mark.parametrize("key", ["$ref", "$schema"])
def test_a_remote_schema_is_never_fetched(cli, key):
    with socket.create_server(("127.0.0.1", 0)) as server:
        write("house.json", json.dumps({key: f"http://127.0.0.1:{server.getsockname()[1]}/rules.json"}))
        write("a.yaml", at_root(""))
        result = cli("lint", "a.yaml", "--json-schema", "house.json")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (result.exit_code, "nothing is fetched" in result.stderr) == (2, True)


def test_the_samples_and_a_fresh_draft_are_clean(dairy):
    assert studio.lint(shipped("sample_db") / "contracts") == []
    assert studio.lint(studio.draft(dairy.url)) == []


def test_a_valid_contract_loads_no_heavy_library(tmp_path):
    write(tmp_path / "a.yaml", in_column("logicalTypeOptions: {pattern: '^a'}", "string"))
    command = [sys.executable, "-X", "importtime", "-m", "studio", "lint", tmp_path / "a.yaml"]
    run = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "studio.linter" in loaded
    assert not loaded & {"jsonschema", "sqlglot", "sqlalchemy", "duckdb", "textual", "rich", "ruamel.yaml", "pydantic"}
