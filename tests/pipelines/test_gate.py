import pytest

import studio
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
