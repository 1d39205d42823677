"""The real dbt agrees with us, on PostgreSQL. `.ci/checks/dbt` runs this, with dbt's program in STUDIO_DBT."""

import json
import os
import re
import subprocess
from textwrap import dedent
from urllib.parse import urlsplit

import pytest

import studio
from studio.api.conversions import export, import_
from studio.locations import shipped
from tests.formats.samples import EVERY_RULE, EVERY_RULE_SQL, verdicts
from tests.formats.scoped_samples import as_others_judge, scoped_contract

SAMPLES = sorted((shipped("sample_db") / "contracts").glob("*.odcs.yaml"))
OUTCOMES = {"pass": "pass", "warn": "warn", "fail": "fail", "error": "error", "runtime error": "error"}


class Project:
    def __init__(self, folder, database, schema):
        self.folder, self.models, address = folder, folder / "models", urlsplit(database.url)
        self.models.mkdir()
        (folder / "dbt_project.yml").write_text("name: check\nprofile: check\n")
        target = {"type": "postgres", "host": "127.0.0.1", "port": address.port, "user": "postgres", "password": ""}
        target |= {"dbname": address.path[1:], "schema": schema, "threads": 2}
        (folder / "profiles.yml").write_text(json.dumps({"check": {"target": "own", "outputs": {"own": target}}}))

    def model(self, name, sql):
        (self.models / f"{name}.sql").write_text(sql)

    def export(self, contract, to, file, **settings):
        exported = export(contract, to, output=self.models / file, **settings)
        (self.models / file).write_text(exported.text, encoding="utf-8")
        return exported

    def dbt(self, *arguments):
        quiet = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_VERSION_CHECK": "false"}
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | quiet
        command = [os.environ["STUDIO_DBT"], *arguments, "--profiles-dir", ".", "--no-use-colors"]
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=600)

    def artifact(self, name):
        return json.loads((self.folder / "target" / f"{name}.json").read_text(encoding="utf-8"))

    def test_outcomes(self):
        """By table, and by the test's own name or else its kind and column."""
        manifest, outcomes = self.artifact("manifest"), {}
        nodes = manifest["nodes"] | manifest["sources"]
        for result in self.artifact("run_results")["results"]:
            if (test := nodes[result["unique_id"]])["resource_type"] == "test":
                own = re.findall(r"'(\w+)'", test["test_metadata"]["kwargs"]["model"])[-1]
                holder = next(nodes[key] for key in test["depends_on"]["nodes"] if nodes[key]["name"] == own)
                table, kind = holder.get("identifier") or holder["alias"], test["test_metadata"]["name"]
                named = not test["name"].startswith((f"{kind}_", f"source_{kind}_"))
                label = test["name"] if named else f"{kind} {test['column_name'].strip(chr(34))}"
                outcomes[table, label] = OUTCOMES[result["status"]]
        return outcomes

    def freshness(self):
        sources = self.artifact("manifest")["sources"]
        results = self.artifact("sources")["results"]
        stale = {"error": "fail", "runtime error": "error"}
        return {
            (sources[r["unique_id"]]["identifier"], "freshness"): stale.get(r["status"], r["status"]) for r in results
        }


def test_dbt_builds_the_samples_fails_what_we_fail_and_refuses_a_wrong_type(dairy_postgres, tmp_path):
    project, ours = Project(tmp_path, dairy_postgres, "built"), {}
    for name in ("orders", "products", "warehouses", "factory_inventory", "customers", "retailers", "factories"):
        project.model(name, f"SELECT * FROM dairy.{name}")
    project.model("factory_inventory", "{{ config(materialized='incremental') }} SELECT * FROM dairy.factory_inventory")
    for sample in SAMPLES:
        exported = project.export(sample, "dbt", "schema.yml", db=dairy_postgres.url)
        assert {entry.fate for entry in exported.entries if entry.rule} == {"carried over"}
        ours |= verdicts(exported, studio.verify(sample, dairy_postgres.url))
    assert sorted(outcome for outcome in ours.values() if outcome != "pass") == ["fail", "fail", "warn"]

    faults = [label for (_, label), outcome in ours.items() if outcome != "pass" and " " not in label]
    built = project.dbt("build", "--warn-error", "--exclude", "relationships_orders_retailer_id*", *faults)
    assert built.returncode == 0, built.stdout
    keys = "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'built.factory_inventory'::regclass"
    assert ("PRIMARY KEY (product_id, counted_at)",) in dairy_postgres.run(keys)

    assert project.dbt("test").returncode == 1
    assert project.test_outcomes() == ours

    project.model("warehouses", 'SELECT warehouse_id::text, code, country, "temperature °C" FROM dairy.warehouses')
    refused = project.dbt("run", "--select", "warehouses")
    assert refused.returncode == 1
    assert "data type mismatch" in refused.stdout


def test_dbt_finds_the_stale_source(dairy_postgres, tmp_path):
    project = Project(tmp_path, dairy_postgres, "built")
    stale = studio.draft(dairy_postgres.url, "retailer_inventory", profile=False)
    level = {"property": "latency", "value": 2, "unit": "d", "element": "retailer_inventory.counted_at"}
    for contract in (stale.set(("slaProperties",), [level]), *SAMPLES):
        project.export(contract, "dbt-source", "sources.yml", db=dairy_postgres.url)
    assert project.dbt("source", "freshness", "--warn-error").returncode == 1
    outcomes = {table: outcome for (table, _), outcome in project.freshness().items()}
    assert outcomes == {"retailer_inventory": "fail", "orders": "pass", "factory_inventory": "pass"}


@pytest.mark.parametrize("to", ["dbt", "dbt-source"])
def test_dbt_gives_our_verdict_on_every_kind_of_rule(postgres, tmp_path, to):
    postgres.run(EVERY_RULE_SQL)
    project = Project(tmp_path, postgres, "built")
    if to == "dbt":
        for model, table in (("Parcel_Log", "Parcel Log"), ("depots", "depots"), ("nothing", "nothing")):
            project.model(model, f'SELECT * FROM public."{table}"')
    exported = project.export(EVERY_RULE, to, "schema.yml")
    built = project.dbt("run" if to == "dbt" else "parse", "--warn-error")
    assert built.returncode == 0, built.stdout
    tested = project.dbt("test")
    theirs = project.test_outcomes()
    if to == "dbt-source":
        project.dbt("source", "freshness")
        theirs |= project.freshness()
    assert theirs == verdicts(exported, studio.verify(EVERY_RULE, postgres.url)), tested.stdout
    manifest = project.artifact("manifest")
    descriptions = [node["description"] for node in (manifest["nodes"] | manifest["sources"]).values()]
    assert studio.load(EVERY_RULE).data["schema"][0]["description"] in descriptions


@pytest.mark.parametrize("to", ["dbt", "dbt-source"])
def test_dbt_gives_our_verdict_on_scoped_and_business_rules(postgres, tmp_path, to):
    postgres.run(EVERY_RULE_SQL)
    project, scoped = Project(tmp_path, postgres, "built"), scoped_contract()
    if to == "dbt":
        columns = ", ".join(f'"{column["name"]}"' for column in scoped.data["schema"][0]["properties"])
        project.model("Parcel_Log", f'SELECT {columns} FROM public."Parcel Log"')
        project.model("depots", "SELECT * FROM public.depots")
    exported = project.export(scoped, to, "schema.yml")
    built = project.dbt("run" if to == "dbt" else "parse", "--warn-error")
    assert built.returncode == 0, built.stdout
    tested = project.dbt("test")
    ours = as_others_judge(verdicts(exported, studio.verify(scoped, postgres.url)))
    assert project.test_outcomes() == ours, tested.stdout


def test_an_import_gives_the_verdicts_that_dbt_gives(postgres, tmp_path):
    postgres.run(EVERY_RULE_SQL)
    project = Project(tmp_path, postgres, "built")
    project.model("parcels", 'SELECT * FROM public."Parcel Log"')
    project.model("depots", "SELECT * FROM public.depots")
    (project.models / "schema.yml").write_text(
        dedent("""
        models:
          - name: depots
          - name: parcels
            data_tests:
              - unique: {name: joined, arguments: {column_name: "region || code"}}
            columns:
              - name: code
                data_tests:
                  - unique: {name: one_value_repeats, config: {error_if: '>1', warn_if: '>1'}}
                  - unique: {name: warns_by_default, config: {error_if: '>5'}}
                  - unique: {name: distinct_up_north, config: {where: "region = 'north'"}}
                  - unique: {name: repeats_down_south, config: {where: "region = 'south'"}}
                  - not_null: {name: filled_up_north, config: {where: "region = 'north' or id < 3"}}
                  - not_null: {name: filled_lately, config: {where: "seen >= current_date - 7"}}
                  - not_null: {name: nulls_down_south, config: {where: "region = 'south'", error_if: '>2'}}
                  - not_null: {name: two_nulls, config: {severity: warn, warn_if: '>=2'}}
              - name: order
                quote: true
                data_tests:
                  - accepted_values:
                      name: two_bad_values
                      arguments: {values: [open, done]}
                      config: {error_if: '>2', warn_if: '>2'}
                  - accepted_values: {name: quoted, arguments: {values: [open, done, lost, "it''s"]}}
              - name: depot_id
                data_tests:
                  - relationships: {name: orphan, arguments: {to: ref('depots'), field: depot_id}}
                  - relationships:
                      name: no_orphan_with_region
                      arguments: {to: ref('depots'), field: depot_id}
                      config: {where: region is not null}
        """)
    )
    project.dbt("run")
    project.dbt("test")
    theirs = {name: o for (_, name), o in project.test_outcomes().items()}
    (document,) = import_(tmp_path).documents
    ours = {}
    for result in studio.verify(document, postgres.url, schema="built").results:
        if result.rule.id and (ours.get(name := result.rule.id.removesuffix("_2")) in (None, "pass")):
            ours[name] = result.outcome.value
    assert ours == theirs
    assert set(theirs.values()) == {"pass", "warn", "fail"}
