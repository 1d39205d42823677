"""Each file and row of a table is checked or named."""

import errno
import gzip
import os

import pyarrow
import pyarrow.parquet
import pytest

import studio
from tests.support.contracts import contract

COLUMN = "{name: id, logicalType: integer, required: true, logicalTypeOptions: {minimum: 1}}"
ORDERS = contract(f"schema: [{{name: orders, properties: [{COLUMN}]}}]")


def write(path, *ids, as_csv=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    if as_csv or ".csv" in path.name:
        path.write_text("".join(f"{each}\n" for each in ("id", *ids)))
    else:
        pyarrow.parquet.write_table(pyarrow.table({"id": ids}), path)
    return path


def counted(path):
    """The bad rows, and all rows."""
    report = studio.verify(ORDERS, path)
    assert report.errors == []
    return next((r.value, r.measurement.rows) for r in report.results if r.kind == "bound")


def refusal(path):
    report = studio.verify(ORDERS, path)
    assert report.exit_status == 2
    return report.errors[0].message


@pytest.fixture
def lake(tmp_path):
    write(tmp_path / "lake/orders/day=1/part-0.parquet", 1)
    return tmp_path / "lake"


WAYS = ["", "orders", "orders/*/*", "orders/**", "{table}", "{table}/**/*", "*/day=*"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ["000000_0", "b.parquet.gzip", "b.gz.parquet", "b.parquet.gz", "b.PARQUET", "b.bin"])
def test_parquet_is_read_whatever_its_name(lake, way, name):
    write(lake / "orders/day=2" / name, -1)
    assert counted(lake / way) == (1, 2)


@pytest.mark.parametrize("way", [*WAYS, "orders/**/*.parquet"])
def test_a_linked_partition_is_read_once_and_a_loop_ends(lake, tmp_path, way):
    (lake / "orders/day=2").symlink_to(write(tmp_path / "cold/part-0.parquet", -1).parent)
    (lake / "orders/day=1/up").symlink_to(lake / "orders")
    if "*" not in way or way.endswith("parquet"):
        (lake / "orders/latest").symlink_to("day=1")
    else:
        (lake / "orders/day=1/up").unlink()
    assert counted(lake / way) == (1, 2)


@pytest.mark.parametrize("way", [*WAYS, "orders/**/*.parquet", "orders/*/part-*.parquet"])
@pytest.mark.parametrize("trouble", ["unreadable", "broken link"])
def test_a_partition_that_cannot_be_read_is_named(lake, monkeypatch, way, trouble):
    partition, listdir = lake / "orders/day=2", os.listdir

    def refusing(path):
        # Permissions do not hold for root.
        if path == partition:
            raise PermissionError(errno.EACCES, "Permission denied")
        return listdir(path)

    if trouble == "unreadable":
        write(partition / "part-0.parquet", -1)
        monkeypatch.setattr(os, "listdir", refusing)
    else:
        partition.symlink_to("unmounted")
    assert str(partition) in refusal(lake / way)


@pytest.mark.parametrize("name", ["day=2/000000_0", "day=2/b.orc", "day=2/b.csv.bz2", "day=2/part-1.txt", "late.csv"])
def test_data_in_another_form_is_named(lake, name):
    write(lake / "orders" / name, -1, as_csv=True)
    assert name.rpartition("/")[2] in refusal(lake)


def test_notes_markers_and_other_folders_troubles_do_not_stand_in_the_way(lake):
    for name in ("_SUCCESS", "README.md", "notes.txt", "day=1/.part-0.crc", "_temporary/0/part-1.parquet"):
        write(lake / "orders" / name, -1)
    (lake / "gone").symlink_to("unmounted")
    assert counted(lake) == counted(lake / "orders") == counted(lake / "orders/**/*.parquet") == (0, 1)


def test_a_partition_key_may_start_with_an_underscore(tmp_path):
    for name, value in (("part-0.csv", 1), ("_day=2/part-0.csv", -1)):
        write(tmp_path / "orders" / name, value)
    assert counted(tmp_path) == (1, 2)


@pytest.mark.parametrize(("piece", "stray"), [("part-0.parquet", "late.parquet"), ("january.csv", "february.xlsx")])
def test_data_beside_a_folders_one_table_is_named(tmp_path, piece, stray):
    write(tmp_path / "orders" / piece, 1)
    write(tmp_path / "orders" / stray, -1, as_csv=stray.endswith("xlsx"))
    assert stray in refusal(tmp_path / "orders")


@pytest.mark.parametrize("pattern", ["{table}/{table}_?.csv", "{table}/*_[0-9].csv", "**/{table}_*.csv"])
def test_a_tables_name_in_a_pattern(tmp_path, pattern):
    for name, value in (("orders/orders_1.csv", 1), ("orders/orders_2.csv", -1), ("items/items_1.csv", -5)):
        write(tmp_path / name, value)
    assert counted(tmp_path / pattern) == (1, 2)


@pytest.mark.parametrize(
    ("pattern", "rows"),
    [
        ("{table}_*.csv", {"order": ["order_1"], "order_items": ["order_items_1", "order_items_2026_01"]}),
        ("*_{table}.csv", {"items": ["1_items"], "order_items": ["1_order_items", "2026_01_order_items"]}),
        ("{table}*.csv", {"orders": ["orders1", "orders2"], "offers": ["offers1"]}),
    ],
)
def test_a_drafted_tables_name_may_hold_the_patterns_separator(tmp_path, pattern, rows):
    for name in (name for names in rows.values() for name in names):
        write(tmp_path / f"{name}.csv", 1)
    report = studio.verify(studio.draft(tmp_path / pattern), tmp_path / pattern)
    found = {result.table: result.value for result in report.results if result.kind == "rowCount"}
    assert found == {table: len(names) for table, names in rows.items()}


def test_a_file_belongs_to_the_longest_table_name_that_fits(tmp_path):
    for name in ("order_eu_1", "order_us_1", "order_late", "Order_Items_eu_1", "Order_Items_late"):
        write(tmp_path / f"{name}.csv", -1)
    tables = ", ".join(f"{{name: {name}, properties: [{COLUMN}]}}" for name in ("order", "order_items"))
    report = studio.verify(contract(f"schema: [{tables}]"), tmp_path / "{table}_*.csv")
    assert {result.table: result.value for result in report.failures} == {"order": 3, "order_items": 2}


def test_a_glob_reads_a_folder_that_spark_named_as_a_file(tmp_path):
    write(tmp_path / "a.parquet", 1)
    write(tmp_path / "b.parquet/part-0.parquet", -1)
    assert counted(tmp_path / "*.parquet") == (1, 2)


@pytest.mark.parametrize("way", ["", "orders", "orders/*/*.parquet", "orders/day=1"])
def test_delta_lakes_deleted_rows_are_never_read(lake, way):
    (lake / "orders/_delta_log").mkdir()
    assert "Delta Lake" in refusal(lake / way)


def test_a_stated_format_reads_pieces_without_a_suffix(tmp_path):
    write(tmp_path / "orders/000000_0", 1, as_csv=True)
    (tmp_path / "orders/000001_0.gz").write_bytes(gzip.compress(b"id\n-1\n"))
    server = {"server": "s", "type": "local", "path": str(tmp_path), "format": "csv"}
    assert [r.value for r in studio.verify(ORDERS.set(("servers",), [server])).failures] == [1]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("id,b\n1,x\n,\n3,z\n", "1 empty row in orders.csv"),
        ('id,b\r\n1,x\n,\n\n"",""\n,\r\n', "3 empty rows in orders.csv"),
        ("one,x\nid,b\ntwo,y\n", "1 full row above the header"),
        ("Report\n\nid,b\n1,x\n\n   \n3,z\n", None),
    ],
)
def test_rows_that_may_have_been_data_are_named(tmp_path, text, said):
    (tmp_path / "orders.csv").write_bytes(text.encode())
    both = contract("schema: [{name: orders, properties: [{name: id, required: true}, {name: b}]}]")
    messages = [r.message for r in studio.verify(both, tmp_path).results if r.outcome != "pass"]
    assert [said in message for message in messages] == ([True] if said else [])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("orders.csv", "-1,2026-01-01\nid,day\n2,2026-01-02\n", "values above its header"),
        ("orders.jsonl", '{"id": 1}\n{"id": 1, "id": -1}\n', "A key stands twice in row 2"),
    ],
)
def test_a_value_that_would_be_dropped_stops_the_run(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    assert cause in refusal(tmp_path / name)
