import uuid
from urllib.parse import quote

import psycopg2
import pytest

import studio
from studio.api.conversions import export
from studio.errors import StudioError
from studio.locations import shipped
from tests.formats.samples import EVERY_RULE, reported
from tests.support.contracts import contract
from tests.support.databases import Database

ORDERS = shipped("sample_db") / "contracts" / "orders.odcs.yaml"


@pytest.mark.parametrize("future", [False, True])
def test_after_the_grants_a_role_reads_its_tables_and_no_others(postgres, future):
    role = f'x"; DROP TABLE "secret; --{uuid.uuid4().hex[:6]}'
    postgres.run(f'CREATE ROLE "{role.replace(chr(34), chr(34) * 2)}" LOGIN; CREATE SCHEMA "Sales"')
    postgres.run("".join(f'CREATE TABLE "Sales".{name} (n int);' for name in ('"Line Items"', '"order"', "secret")))
    document = contract("schema: [{name: items, physicalName: Line Items}, {name: ORDER}]\n")
    document = document.set(("roles",), [{"role": role, "access": "read"}])
    postgres.run(export(document, "grants", postgres.url, schema="Sales", future_tables=future).text)
    postgres.run('CREATE TABLE "Sales".later (n int)')
    reader = Database("postgres", postgres.url.replace("postgres@", f"{quote(role, safe='')}@"))

    def allowed(sql):
        try:
            reader.run(sql)
        except psycopg2.errors.InsufficientPrivilege:
            return False
        return True

    reads = [allowed(f'SELECT * FROM "Sales".{name}') for name in ('"Line Items"', '"order"', "secret", "later")]
    assert reads == [True, True, False, future]
    assert not allowed('INSERT INTO "Sales"."order" VALUES (1)')


def test_snowflake_grants_and_roles_that_are_not_plain_readers():
    document = contract("""
        servers: [{server: prod, type: snowflake, database: shop, schema: sales, roles: [{role: Read-Only}]}]
        schema: [{name: order, physicalType: view}]
        roles:
          - {role: loader, access: write}
          - {role: Public, access: read}
          - {role: intern, access: no read}
        """)
    exported = export(document, "grants")
    assert reported(exported) == [(9, "changed"), (10, "left out"), (11, "left out")]
    assert [line for line in exported.text.splitlines() if line.startswith("GRANT")] == [
        f"GRANT {what} TO ROLE {role};"
        for role in ("LOADER", '"Read-Only"')
        for what in ("USAGE ON DATABASE SHOP", "USAGE ON SCHEMA SHOP.SALES", 'SELECT ON VIEW SHOP.SALES."ORDER"')
    ]
    with pytest.raises(StudioError, match="no `roles`"):
        export(ORDERS, "grants", dialect="postgres")
    with pytest.raises(StudioError, match="Pass --dialect"):
        export(studio.load(ORDERS).set(("roles",), [{"role": "finance"}]), "grants")


def test_a_page_gives_promises_in_plain_words_and_todays_results(dairy_duck):
    page = export(ORDERS, "markdown").text
    assert "Owner: sales-platform" in page
    assert "| email | Filled in, except in at most 5% of rows. Guests may leave the address out. |" in page
    assert "| orders.ordered_at | The newest value is at most 24 hours old. |" in page
    assert "Today" not in page
    checked = export(ORDERS, "markdown", dairy_duck.url).text
    assert "| retailer_id | Each value is found in retailers (retailer_id). | ✗ fail |" in checked
    assert '<span class="fail">✗ fail</span>' in export(ORDERS, "html", dairy_duck.url).text


def test_a_page_has_a_row_for_every_rule_and_text_stays_text():
    rules = [rule for rule in export(EVERY_RULE, "html").entries if rule.rule.measure.kind != "type"]
    columns = sum(len(table["properties"]) for table in studio.load(EVERY_RULE).data["schema"])
    assert export(EVERY_RULE, "html").text.count("<tr><td>") == len(rules) + columns
    hostile = "<script>alert(1)</script> | [x](javascript:y)\n# z"
    document = studio.load(ORDERS)
    for path in (("name",), ("description", "purpose"), ("team", "name"), ("schema", 0, "properties", 0, "name")):
        document = document.set(path, hostile)
    assert "<script" not in export(document, "html").text
    page = export(document, "markdown").text
    assert not any(markup in page for markup in ("<script>", "[x](", "\n# z"))
