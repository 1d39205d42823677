"""Files that once gave a wrong table without a word."""

import json
from decimal import Decimal

import fastavro
import pandas
import pyarrow
import pyarrow.parquet
import pytest

import studio
from studio.contract import read_contract
from studio.errors import StudioError
from studio.sources import open_source
from studio.sources.files.decompression import zstd
from tests.support.contracts import contract


def promising(**columns):
    properties = [
        {"name": name, "logicalType": kind} if isinstance(kind, str) else {"name": name, **kind}
        for name, kind in columns.items()
    ]
    return contract(f"schema: {json.dumps([{'name': 't', 'properties': properties}])}")


def read(source, document=None):
    with open_source(source).session() as session:
        if document:
            session.expect(read_contract(document))
        (entry,) = session.tables()
        (table,) = session.describe("main", [entry.name]).values()
        names = [column.name for column in table.columns]
        texts = ", ".join(f'CAST("{name}" AS VARCHAR)' for name in names)
        return [dict(zip(names, row, strict=True)) for row in session.rows(f'SELECT {texts} FROM "{entry.name}"')]


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        pyarrow.parquet.write_table(pyarrow.table(content), path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    ("name", "content", "first"),
    [
        ("t.csv", "Stock, March\n\nid,name\n1,a\n2,b\n", {"id": "1", "name": "a"}),
        ("t.csv", "Stock,March\nid,name,qty\n1,a,2\n", {"id": "1", "name": "a", "qty": "2"}),
        ("t.csv", "# at noon, in York\nid,name\n1,a\n", {"id": "1", "name": "a"}),
        ("t.csv", "name,city\r\r\nann,x\r\r\nbob,7\r\r\n", {"name": "ann", "city": "x"}),
        ("t.csv", "amount\n1,5\n2,25\n", {"amount": "1.5"}),
        ("t.csv", "note\nin;out\nin\n", {"note": "in;out"}),
        ("t.csv", "land,2020,2025\nFR,5,6\n", {"land": "FR", "2020": "5", "2025": "6"}),
        ("t.csv", "x,who\nNaN,Nan\n2,Nan\n", {"x": "nan", "who": "Nan"}),
        ("t.csv", ",qty\n0,5\n1,6\n", {"qty": "5"}),
        ("t.csv", "# id,name\na,b\nc,d\n", {"# id": "a", "name": "b"}),
        ("t.csv", "code\n12E3\n45E1\n", {"code": "12E3"}),
        ("t.csv", "at\n2026-01-01 10:00:00 +0100\n", {"at": "2026-01-01 09:00:00+00"}),
        ("t.csv", "day\n13-01-26\n31-01-99\n", {"day": "2026-01-13"}),
        ("t.txt", 'id\tsaid\n1\t"hi" she said\n2\tok\n', {"id": "1", "said": '"hi" she said'}),
        ("t.json", '\ufeff[{"id": 1}]', {"id": "1"}),
        ("t.jsonl", '{"id": 12345678901234567890}\n{"id": 1}', {"id": "12345678901234567890"}),
    ],
)
def test_a_file_without_a_contract_is_read_as_it_was_meant(tmp_path, name, content, first):
    assert read(written(tmp_path / name, content))[0] == first


@pytest.mark.parametrize(
    ("cell", "column", "value"),
    [
        ("26-01-31", {"logicalType": "date", "logicalTypeOptions": {"format": "yy-MM-dd"}}, "2026-01-31"),
        ("01.02.2026", {"logicalType": "date", "logicalTypeOptions": {"format": "MM.dd.yyyy"}}, "2026-01-02"),
        (r'"{a,""b, \""c"",NULL,1}"', {"physicalType": "text[]"}, r'["a","b, \"c",null,"1"]'),
        ('"{1,NULL,-2}"', {"physicalType": "integer[]"}, "[1,null,-2]"),
        ("{}", {"logicalType": "array"}, "[]"),
        ("10:00:00+01", {"physicalType": "timetz"}, "10:00:00"),
    ],
)
def test_a_contract_settles_how_a_cell_is_read(tmp_path, cell, column, value):
    assert read(written(tmp_path / "t.csv", f"id,a\n1,{cell}\n"), promising(a=column))[0]["a"] == value


MANY = zstd.compress(b"a\n" + b"".join(b"%d\n" % (n * 7919 % 100_003) for n in range(60_000)))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "1,ann@example.com\n2,bob@example.com\n", "has no header: row 1 holds values"),
        ("t.csv", 'a,b\n1,"x"\n2,"y', "a quote that is not closed"),
        ("t.csv", "day\n26-01-31\n25-12-24\n", "could have the year first or last"),
        ("t.csv", "a;b\n1.000;x\n", "could have a decimal mark or a thousands mark"),
        ("t.json", '[{"a": 1}, {"a": 2},', "t.json is cut short"),
        pytest.param("t.csv.zst", MANY[: len(MANY) * 3 // 4], "t.csv.zst is cut short", id="zst"),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(StudioError, match=cause):
        read(written(tmp_path / name, content), promising(a="integer"))


def test_a_wide_file_keeps_its_types_and_the_rows_of_its_misfits(tmp_path):
    names = [f"c{index}" for index in range(120)]
    rows = [names, ["1"] * 118 + ["007", "2026-01-31"], ["x"] + ["2.5"] * 117 + ["8", ""]]
    path = written(tmp_path / "t.csv", "".join(",".join(row) + "\n" for row in rows))
    assert list(read(path)[0].values()) == ["1", *["1.0"] * 117, "007", "2026-01-31"]
    (failure,) = studio.verify(promising(c0="integer"), path).failures
    assert "row 2 of t.csv" in failure.message


def test_the_pieces_of_a_parquet_table_are_one_table_with_its_own_partitions(tmp_path):
    for number in (1, 2):
        written(tmp_path / f"run=5/flat/{str(number) * 32}-0.parquet", {"run": [number], "__index_level_0__": [9]})
    assert read(tmp_path / "run=5/flat") == [{"run": "1"}, {"run": "2"}]
    written(tmp_path / "run=5/t.parquet/year=2026/a.parquet", {"id": [1]})
    assert read(tmp_path / "run=5/t.parquet") == [{"id": "1", "year": "2026"}]
    written(tmp_path / "run=5/t.parquet/_delta_log/0.json", "{}")
    with pytest.raises(StudioError, match="Delta Lake table, whose files also hold deleted rows"):
        read(tmp_path / "run=5/t.parquet")


def test_files_whose_types_differ_are_not_converted(tmp_path):
    for index, value in enumerate([None, 1, 2.5]):
        written(tmp_path / f"t_{index}.parquet", {"a": [value]})
    assert read(tmp_path / "t_*.parquet") == [{"a": None}, {"a": "1.0"}, {"a": "2.5"}]
    written(tmp_path / "t_3.parquet", {"a": [True]})
    with pytest.raises(StudioError, match=r"`a` is BIGINT in t_1\.parquet, and BOOLEAN in t_3\.parquet"):
        read(tmp_path / "t_*.parquet")
    for index, (type_, value) in enumerate([("int", 1), ("double", 1.5)]):
        with (tmp_path / f"t_{index}.avro").open("wb") as file:
            fastavro.writer(
                file, {"type": "record", "name": "t", "fields": [{"name": "a", "type": type_}]}, [{"a": value}]
            )
    with pytest.raises(StudioError, match="must have the same types"):
        read(tmp_path / "t_*.avro")


def test_a_pandas_frame_has_its_index_and_the_types_that_pandas_lacks():
    frame = pandas.DataFrame({"id": [1, 2], "qty": [3, None], "day": pandas.to_datetime(["2026-01-31", None])})
    frame = frame.set_index("id")
    document = promising(id="integer", qty="integer", day="date")
    assert studio.verify(document, frame).ok
    assert list(frame.columns) == ["qty", "day"] and frame["qty"].dtype.kind == "f"
    assert [each.column for each in studio.verify(document, frame.assign(qty=[3.5, None])).failures] == ["qty"]


def test_a_rare_value_in_a_column_of_objects_is_not_rounded():
    prices = [Decimal("1.5")] * 5001 + [Decimal("1.504")] + [Decimal("1.5")] * 5000
    document = promising(price={"logicalType": "number", "logicalTypeOptions": {"maximum": 1.5}})
    assert [each.value for each in studio.verify(document, pandas.DataFrame({"price": prices})).failures] == [1]


def test_a_spreadsheet_is_not_taken_for_a_database(tmp_path):
    with pytest.raises(StudioError, match="Save a spreadsheet as CSV"):
        read(written(tmp_path / "t.xlsx", b"PK\x03\x04" + bytes(40)))


@pytest.mark.parametrize("word", ["NaN", "Infinity", "-Infinity", "1e999"])
@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("number", "@"),
        ({"logicalType": "number", "physicalType": "numeric"}, "@"),
        ({"logicalType": "object", "properties": [{"name": "b", "logicalType": "number"}]}, '{"b": @}'),
        ({"logicalType": "array", "items": {"logicalType": "number"}}, "[@]"),
    ],
)
def test_a_json_number_is_finite_in_a_file_as_on_a_stream(tmp_path, column, value, word):
    lines = [f'{{"a": {value.replace("@", each)}}}' for each in ("1.5e3", word, "2")]
    path, document = written(tmp_path / "t.jsonl", "\n".join(lines)), promising(a=column)
    assert [(failure.kind, failure.value) for failure in studio.verify(document, path).failures] == [("type", 1)]
    assert [each.index for each in studio.BatchChecker(document).check(lines).rejected] == [1]
    assert studio.verify(studio.draft(path), path).exit_status == 0
