from datetime import date
from decimal import Decimal

import fastavro
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest

import studio
from tests.support.contracts import contract

ROWS = [
    {"id": 1, "price": Decimal("1.50"), "day": date(2026, 1, 31), "address": {"zip": "00123"}, "tags": ["a"]},
    {"id": 1, "price": Decimal("-2.00"), "day": None, "address": {"zip": None}, "tags": []},
]
AVRO = {
    "id": "long",
    "price": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
    "day": ["null", {"type": "int", "logicalType": "date"}],
    "address": {"type": "record", "name": "address", "fields": [{"name": "zip", "type": ["null", "string"]}]},
    "tags": {"type": "array", "items": "string"},
}
ORDERS = contract("""
    schema:
      - name: orders
        properties:
          - {name: id, logicalType: integer, unique: true}
          - {name: price, logicalType: number, logicalTypeOptions: {minimum: 0}}
          - {name: day, logicalType: date, required: true}
          - {name: address, logicalType: object, properties: [{name: zip, logicalType: string, required: true}]}
          - {name: tags, logicalType: array, logicalTypeOptions: {minItems: 1}}
""")


def parquet(folder, name="orders.parquet", rows=ROWS):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), folder / name)
    return folder / name


def avro(folder):
    schema = {"type": "record", "name": "order", "fields": [{"name": n, "type": t} for n, t in AVRO.items()]}
    with (folder / "orders.avro").open("wb") as file:
        fastavro.writer(file, schema, ROWS, codec="deflate")
    return folder / "orders.avro"


SOURCES = {
    "parquet": parquet,
    "avro": avro,
    "pandas": lambda _: pandas.DataFrame(ROWS),
    "polars": lambda _: polars.DataFrame(ROWS),
    "arrow": lambda _: pyarrow.Table.from_pylist(ROWS),
    "arrow stream": lambda _: pyarrow.Table.from_pylist(ROWS).to_reader(),
    "named frames": lambda _: {"orders": polars.DataFrame(ROWS), "other": pandas.DataFrame({"a": [1]})},
}


@pytest.mark.parametrize("kind", SOURCES)
def test_each_gives_the_same_verdicts_and_a_draft_that_passes(kind, tmp_path):
    report = studio.verify(ORDERS, SOURCES[kind](tmp_path))
    assert report.errors == []
    assert {r.column: r.value for r in report.failures} == {"id": 1, "price": 1, "day": 1, "address.zip": 1, "tags": 1}
    draft = studio.draft(SOURCES[kind](tmp_path))
    assert studio.verify(draft, SOURCES[kind](tmp_path)).ok


def test_partitions_of_a_folder_are_one_table(tmp_path):
    for year in (2025, 2026):
        parquet(tmp_path, f"orders/year={year}/part-0.parquet")
    (tmp_path / "orders" / "_SUCCESS").touch()
    for path in (tmp_path, tmp_path / "orders", tmp_path / "orders/*/*.parquet"):
        with studio.sources.open_source(path).session() as session:
            session.describe("main", ["orders"])
            assert session.rows("SELECT count(*), sum(year) FROM orders") == [(4, 8102)]


def test_files_that_differ_or_are_cut_short_are_named(tmp_path):
    first = parquet(tmp_path, "orders1.parquet")
    parquet(tmp_path, "orders2.parquet", [{**ROWS[0], "extra": 1}])
    assert "orders2.parquet has `extra`" in studio.verify(ORDERS, tmp_path / "*.parquet").errors[0].message
    for path in (first, avro(tmp_path)):
        path.write_bytes(path.read_bytes()[:-20])
        assert path.name in studio.verify(ORDERS, path).errors[0].message


@pytest.mark.parametrize("name", ["absent.csv", "absent.duckdb", "duckdb:///absent.duckdb"])
def test_a_path_that_does_not_exist_creates_nothing(cli, tmp_path, name):
    result = cli("draft", "--db", name)
    assert (result.exit_code, "absent" in result.stderr, list(tmp_path.iterdir())) == (2, True, [])
