import yaml

import studio
from tests.support.contracts import contract


def test_a_minimum_is_exported_so_that_nan_fails_it(postgres):
    postgres.run("CREATE TABLE t (fee numeric, count int); INSERT INTO t VALUES ('NaN', 1), (1, 1)")
    document = contract("""
        schema:
          - name: t
            properties:
              - {name: fee, logicalType: number, logicalTypeOptions: {minimum: 0}}
              - {name: count, logicalType: integer, logicalTypeOptions: {minimum: 0}}
    """)
    exported = yaml.safe_load(studio.export(document, "soda", postgres.url).text)
    assert [column.get("checks") for column in exported["columns"]] == [None, [{"invalid": {"valid_min": 0}}]]
    (failing,) = (check["failed_rows"]["expression"] for check in exported["checks"] if "failed_rows" in check)
    assert postgres.run(f"SELECT fee::text FROM t WHERE {failing}") == [("NaN",)]
