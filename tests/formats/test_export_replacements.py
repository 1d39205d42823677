"""An export onto a dbt file names all that it replaces or removes there."""

from pathlib import Path
from textwrap import indent

import pytest

from tests.support.contracts import contract

ORDERS = """
schema:
  - name: orders
    properties:
      - {name: id, logicalType: integer, physicalType: bigint, primaryKey: true}
      - {name: seen, logicalType: timestamp, physicalType: timestamp}
      - name: state
        logicalType: string
        physicalType: text
        quality:
          - {metric: invalidValues, arguments: {validValues: [new, paid]}, mustBe: 0}
          - {metric: nullValues, mustBeLessThan: 10}
slaProperties: [{property: freshness, value: 2, unit: d, element: orders.seen}]
"""
TABLE = """\
- name: orders
  columns:
    - {name: id, data_type: smallint}
    - name: state
      constraints: [{type: primary_key}]
      data_tests:
        - not_null
        - accepted_values: {values: [new]}
"""
FRESHNESS = "config: {loaded_at_field: seen, freshness: {error_after: {count: 1, period: hour}}}\n"
FILES = {
    "dbt": "version: 2\nmodels:\n" + indent(TABLE, "  "),
    "dbt-source": "version: 2\nsources:\n  - name: shop\n    tables:\n" + indent(TABLE, "      "),
}


@pytest.fixture
def export(cli):
    def run(document, to):
        Path("c.yaml").write_text(document.text)
        result = cli("export", "c.yaml", "--to", to, "-o", "schema.yml")
        assert result.exit_code == 0
        return [line for line in result.stderr.splitlines() if line.startswith("schema.yml:")]

    return run


@pytest.mark.parametrize("to", FILES)
def test_each_replaced_test_is_listed_once(export, to):
    Path("schema.yml").write_text(FILES[to])
    lines = export(contract(ORDERS), to)
    line = FILES[to].splitlines().index(next(each for each in FILES[to].splitlines() if "not_null" in each)) + 1
    looser = "Replaced by the contract's, which lets through what this did not"
    assert lines[-2:] == [
        f"schema.yml:{line}: note: state: not_null (never null). {looser}: nulls < 10.",
        f"schema.yml:{line + 1}: note: state: accepted_values (one of new). {looser}: one of new, paid.",
    ]
    assert "id: data_type smallint. Replaced by the contract's: bigint." in lines[0]
    assert any("state: primary_key constraint. Replaced" in each for each in lines) == (to == "dbt")
    assert export(contract(ORDERS), to) == []


@pytest.mark.parametrize("to", FILES)
def test_a_test_that_goes_with_its_rule_is_listed(export, to):
    export(contract(ORDERS), to)
    (line,) = export(contract(ORDERS).remove(("schema", 0, "properties", 2, "quality", 0)), to)
    assert "state: accepted_values (one of new, paid). Removed" in line


@pytest.mark.parametrize("margin", [4, 8], ids=["of the source", "of the table"])
def test_a_replaced_freshness_is_listed(export, margin):
    Path("schema.yml").write_text(FILES["dbt-source"] + " " * margin + FRESHNESS)
    (line,) = (each for each in export(contract(ORDERS), "dbt-source") if "freshness" in each)
    assert "error_after 1 hour). Replaced by the contract's: loaded_at_field seen, error_after 2 day, filter" in line
    assert export(contract(ORDERS), "dbt-source") == []
