import pytest

import studio
from studio.sources import Job
from tests.support.contracts import contract


def table(name, *needs, required=False, lineage=()):
    links = ", ".join(f"{{to: {need}.id}}" for need in needs)
    column = f"name: id, logicalType: integer, required: {str(required).lower()}, relationships: [{links}]"
    return contract(f"""
        team: {{name: team-{name}}}
        schema: [{{name: {name}, properties: [{{{column}, transformSourceObjects: [{", ".join(lineage)}]}}]}}]
    """)


def test_failing_products_block_the_inventory_and_leave_warehouses_open(demo, dairy, cli):
    blocked = cli("gate", "factory_inventory", demo, "--db", dairy.url)
    assert blocked.exit_code == 1
    assert "expires_after_made" in blocked.stdout
    assert "is blocked by products. Tell product-catalog." in blocked.stdout
    assert "no contract" in next(line for line in blocked.stdout.splitlines() if "factories" in line)
    assert cli("gate", "warehouses", demo, "--db", dairy.url).exit_code == 0


def test_lineage_is_followed_through_a_cycle_and_the_table_need_not_exist(duck):
    duck.run("CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE b AS SELECT 1 AS id; CREATE TABLE c (id int)")
    contracts = [table("report", lineage=["main.a"]), table("a", "b"), table("b", "a", "b", lineage=["c.id", "raw"])]
    contracts.append(table("c", required=True, lineage=["report"]))
    gate = studio.gate("report", contracts, duck.url)
    gate.assert_ok()
    assert {result.table for result in gate.report.results} == {"a", "b", "c"}
    assert gate.without_contract == ["raw"]
    assert not studio.gate("report", contracts, duck.url, strict=True).ok
    duck.run("INSERT INTO c VALUES (NULL)")
    with pytest.raises(AssertionError, match=r"report is blocked by c\. Tell team-c\."):
        studio.gate("report", contracts, duck.url).assert_ok()


def test_an_unreadable_contract_or_an_unknown_table_never_opens_the_gate(demo, cli):
    assert "Did you mean `products`?" in cli("gate", "product", demo).stderr
    (demo / "products.odcs.yaml").write_text("schema: [")
    assert cli("gate", "factory_inventory", demo).exit_code == 2


@pytest.mark.parametrize(
    "slip", ["relationship: [{to: a.id}]", "relationships: [{to: a}]", "transformSourceObjects: a"]
)
def test_a_miswritten_dependency_never_opens_the_gate(duck, slip):
    gate = studio.gate(
        "b", [table("a"), contract(f"schema: [{{name: b, properties: [{{name: id, {slip}}}]}}]")], duck.url
    )
    assert (gate.exit_status, gate.verdict) == (2, "b is blocked until the errors in its contract are mended.")
    assert not gate


def test_a_parent_whose_contract_lost_its_tables_does_not_count_as_having_none(duck):
    assert studio.gate("b", [table("b", "a"), contract("shema: [{name: a}]")], duck.url).exit_status == 2


def test_a_table_of_the_same_name_in_another_schema_is_upstream(duck):
    duck.run("CREATE SCHEMA raw; CREATE TABLE raw.a (id int); INSERT INTO raw.a VALUES (NULL)")
    built, raw = (
        each.set(("servers",), [{"server": "s", "type": "duckdb", "database": "x.duckdb", "schema": schema}])
        for each, schema in [(table("a", lineage=["raw.a", "main.a"]), "main"), (table("a", required=True), "raw")]
    )
    assert studio.gate("a", built, duck.url).without_contract == ["raw.a"]
    assert [failure.id for failure in studio.gate("main.a", [built, raw], duck.url).failures] == ["a.id.required"]


def test_each_contract_of_a_run_sees_one_snapshot(postgres):
    postgres.run("CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE b AS SELECT 1 AS id")
    writing = Job(lambda *_: postgres.run("INSERT INTO b VALUES (NULL)"))
    assert studio.verify(table("b", required=True), postgres.url, job=writing).ok
    postgres.run("DELETE FROM b WHERE id IS NULL")
    assert not studio.verify([table("a", required=True), table("b", required=True)], postgres.url, job=writing).ok
