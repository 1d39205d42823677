from textwrap import dedent, indent

import pytest
import yaml

from studio.api.conversions import export
from studio.formats.dbt import properties_file
from tests.formats.samples import reported
from tests.support.contracts import contract

ORDERS = """
schema:
  - name: Orders
    physicalName: orders
    properties:
      - {name: shop, logicalType: integer, physicalType: integer, primaryKey: true, primaryKeyPosition: 2}
      - {name: day, logicalType: date, physicalType: date, primaryKey: true, primaryKeyPosition: 1}
      - name: state
        logicalType: string
        physicalType: varchar(8)
        required: true
        quality: [{metric: invalidValues, arguments: {validValues: [new, paid]}, mustBe: 0}]
      - name: email
        logicalType: string
        physicalType: text
        quality: [{metric: nullValues, unit: percent, mustBeLessThan: 5}]
slaProperties: [{property: latency, value: 1.5, unit: h, element: Orders.day}]
"""
EXISTING = """\
version: 2

# The marts.
models:
  - name: customers   # not in the contract
    columns: [{name: id, tests: [unique]}]

  - name: orders
    description: '{{ doc("orders") }}'
    meta: {tier: gold}
    config:
      materialized: incremental  # appended nightly
    columns:
      # The state comes from the checkout.
      - name: state
        data_type: VARCHAR(8)
        tests:
          - in_house  # keep me
          - not_null: {config: {where: "day > '2020-01-01'"}}
          - accepted_values:
              values: ['paid', 'new']
"""


def model(document, to="dbt", **settings):
    data = yaml.safe_load(export(document, to, **settings).text)
    return data["models"][0] if to == "dbt" else data["sources"][0]["tables"][0]


def test_a_key_of_two_columns_stays_one_ordered_key():
    exported = model(contract(ORDERS))
    assert exported["name"] == "orders"
    assert exported["config"]["contract"] == {"enforced": True}
    assert exported["constraints"] == [{"type": "primary_key", "columns": ["day", "shop"]}]
    for column in exported["columns"][:2]:
        assert (column["constraints"], column["data_tests"]) == ([{"type": "not_null"}], ["not_null"])
    soda = yaml.safe_load(export(contract(ORDERS), "soda").text)
    assert [check["duplicate"]["columns"] for check in soda["checks"] if "duplicate" in check] == [["day", "shop"]]
    assert "duplicate" not in str(soda["columns"])


def test_nulls_under_five_percent_are_still_a_percentage():
    exported = model(contract(ORDERS))
    assert exported["columns"][3] == {"name": "email", "data_type": "text"}
    (test,) = (body for test in exported["data_tests"] for body in test.values() if "email" in body["name"])
    assert test["config"]["error_if"] == "* 100.0 / coalesce(sum(n_records), 1) >= 5"
    soda = yaml.safe_load(export(contract(ORDERS), "soda").text)
    assert soda["columns"][3]["checks"] == [{"missing": {"threshold": {"metric": "percent", "must_be_less_than": 5}}}]


def test_a_source_has_freshness_and_a_model_follows_its_materialization(postgres):
    config = model(contract(ORDERS), "dbt-source")["config"]
    assert config["loaded_at_field"] == "CAST(day AS timestamp)"
    assert config["freshness"]["error_after"] == {"count": 90, "period": "minute"}
    past = f"SELECT COUNT(*) FROM t WHERE {config['freshness']['filter']}"
    postgres.run("CREATE TABLE t (day date); INSERT INTO t VALUES ('2020-01-01'), ('9999-12-31')")
    assert postgres.run(past) == [(1,)]
    assert "on_schema_change" not in model(contract(ORDERS))["config"]
    assert model(contract(ORDERS), materialized="incremental")["config"]["on_schema_change"] == "append_new_columns"
    assert "constraints" not in str(model(contract(ORDERS), materialized="view"))


def test_a_type_is_looked_up_or_said_to_be_assumed(duck):
    duck.run("CREATE TABLE t (n smallint, wrong text)")
    document = contract("""
        schema:
          - name: t
            properties:
              - {name: n, logicalType: integer}
              - {name: wrong, logicalType: integer}
              - {name: new, logicalType: string, physicalType: 'text); DROP TABLE t; --', required: true}
        """)
    assert reported(export(document, "dbt")) == [(9, "changed"), (10, "changed"), (11, "changed")]
    assert [c["data_type"] for c in model(document, db=duck.url)["columns"]] == ["smallint", "bigint", "text"]
    assert reported(export(document, "dbt", duck.url)) == [(10, "changed"), (11, "changed")]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_existing_file_is_spliced_and_check_sees_drift(tmp_path, cli, newline):
    file = tmp_path / "schema.yml"
    file.write_bytes(EXISTING.replace("\n", newline).encode())

    def run(document, *more):
        document.save(tmp_path / f"{len(document.text)}.odcs.yaml")
        return cli("export", f"{len(document.text)}.odcs.yaml", "--to", "dbt", "-o", file.name, *more)

    def state():
        return yaml.safe_load(file.read_text())["models"][1]["columns"][0]

    first = contract(ORDERS)
    drifted = run(first, "--check")
    assert (drifted.exit_code, "+        enforced: true" in drifted.stdout) == (1, True)
    assert file.read_text() == EXISTING
    assert "schema.yml:18: note: state: in_house. The contract does not have it." in run(first).stderr
    lines = iter(file.read_bytes().decode().split(newline))
    assert all(line in lines for line in EXISTING.splitlines() if "tier" not in line)
    assert "on_schema_change: append_new_columns" in file.read_text()
    assert (len(state()["tests"]), "data_tests" in state()) == (4, False)
    assert run(first, "--check").exit_code == 0

    column = ("schema", 0, "properties", 2)
    wider = first.set((*column, "quality", 0, "arguments", "validValues"), ["new", "paid", "void"])
    looser = wider.remove((*column, "required")).remove(("schema", 0, "properties", 3))
    for changed in (wider, looser):
        assert [run(changed, "--check").exit_code, run(changed).exit_code, run(changed, "--check").exit_code] == [
            1,
            0,
            0,
        ]
    assert state()["tests"] == [
        "in_house",
        {"not_null": {"config": {"where": "day > '2020-01-01'"}}},
        {"accepted_values": {"arguments": {"values": ["new", "paid", "void"]}}},
    ]
    assert "constraints" not in state()
    assert "email" not in file.read_text()
    assert "# keep me" in file.read_text()

    file.write_text(file.read_text().replace("VARCHAR(8)", "integer"))
    assert run(looser, "--check").exit_code == 1


def test_the_project_around_the_file_is_consulted(tmp_path, cli):
    files = {
        "dbt_project.yml": "name: shop\nmodels: {shop: {+materialized: incremental}}",
        "models/orders.sql": "select 1",
        "models/shops.sql": "select 1",
        "models/raw.yml": "sources: [{name: app, tables: [{name: days}]}]",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    document = contract(ORDERS)
    for index, parent in enumerate(("shops.id", "days.day", "states.state")):
        document = document.set(("schema", 0, "properties", index, "relationships"), [{"to": parent}])
    exported = model(document, output=tmp_path / "models" / "orders.yml")
    assert ("materialized" in exported["config"], exported["config"]["on_schema_change"]) == (
        False,
        "append_new_columns",
    )
    parents = [
        t["relationships"]["arguments"]["to"]
        for c in exported["columns"][:3]
        for t in c["data_tests"]
        if "relationships" in t
    ]
    assert parents == ["ref('shops')", "source('app', 'days')", "{{ target.schema }}.states"]
    document.save(tmp_path / "orders.odcs.yaml")
    assert cli("export", "orders.odcs.yaml", "--to", "dbt", "-o", "models/one.yml").exit_code == 0
    assert (
        "one.yml describes `orders`" in cli("export", "orders.odcs.yaml", "--to", "dbt", "-o", "models/two.yml").stderr
    )
    for other in ("dbt_project.yml", "models/orders.sql"):
        assert "already exists" in cli("export", "orders.odcs.yaml", "--to", "dbt-source", "-o", other).stderr


def test_no_file_is_replaced_without_force(tmp_path, cli):
    contract(ORDERS).save(tmp_path / "orders.odcs.yaml")
    (tmp_path / "out.txt").write_text("mine")
    arguments = ("export", "orders.odcs.yaml", "--to", "soda", "-o")
    assert (cli(*arguments, "out.txt").exit_code, (tmp_path / "out.txt").read_text()) == (2, "mine")
    assert cli(*arguments, "out.txt", "--check").exit_code == 1
    assert [cli(*arguments, "out.txt", flag).exit_code for flag in ("--force", "--check")] == [0, 0]
    assert "being converted" in cli(*arguments, "orders.odcs.yaml", "--force").stderr
    assert "studio import" in cli("export", "out.txt", "--to", "dbt").stderr


def test_a_variable_is_never_filled_from_the_environment(monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    query = "SELECT COUNT(*) FROM {object} WHERE a = '${SECRET}'"
    document = contract(dedent("schema: [{name: t, properties: [{name: a}]}]\n")).set(
        ("schema", 0, "quality"), [{"type": "sql", "query": query, "mustBe": 0}]
    )
    exported = export(document, "dbt")
    assert "hunter2" not in exported.text
    assert any("SECRET is set, but rules may not read it" in entry.reason for entry in exported.entries)
    assert "= 'x'" in export(document, "soda", variables={"SECRET": "x"}).text


def test_todays_bad_cells_in_a_file_do_not_change_the_export(tmp_path):
    texts = []
    for cell in ("1", "x"):
        (tmp_path / "t.csv").write_text(f"qty\n{cell}\n")
        rule = "{metric: nullValues, unit: percent, mustBeLessThan: 5}"
        stock = contract(f"schema: [{{name: t, properties: [{{name: qty, logicalType: integer, quality: [{rule}]}}]}}]")
        texts.append(export(stock, "dbt", tmp_path / "t.csv").text)
    assert texts[0] == texts[1]


@pytest.mark.parametrize("to", ["dbt", "dbt-source"])
def test_many_tables_are_spliced_just_as_a_few_are(tmp_path, monkeypatch, to):
    table = "{name: t%d, properties: [{name: id, logicalType: integer, required: true}, {name: b, unique: true}]}"
    many = contract(f"schema: [{', '.join(table % number for number in range(1, 12))}]")
    entry = "# about\n- name: t%d  # keep\n  columns:\n    - name: id\n      tests: [mine]\n\n"
    entries = "".join(entry % number for number in range(10))
    above, margin = ("models:\n", 2) if to == "dbt" else ("sources:\n  - name: public\n    tables:\n", 6)
    (path := tmp_path / "schema.yml").write_text(
        f"\ufeff{above}{indent(entries, ' ' * margin)}# end\n", "utf-8", newline="\r\n"
    )
    one_by_one = export(many, to, output=path).text
    monkeypatch.setattr(properties_file, "_MOST_SINGLE_SPLICES", 0)
    assert export(many, to, output=path).text == one_by_one
    assert one_by_one.count("# keep") == 10
