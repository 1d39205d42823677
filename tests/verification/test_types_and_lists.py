"""A column's type, and the lists and bounds on it, mean the same wherever they are read."""

import json
import sqlite3
from contextlib import closing

import pyarrow
import pytest

import studio
from tests.formats.test_records import judge
from tests.support.contracts import contract


def table(column, version="v3.1.0"):
    return contract(f"schema: [{{name: t, properties: [{{name: v, {column}}}]}}]", version)


def failing(document, source):
    report = studio.verify(document, source)
    assert report.errors == []
    return {result.kind: result.value for result in report.failures}


def text_files(folder, cells):
    """`cells` are JSON."""
    (folder / "t.csv").write_text("\n".join(["v", *cells, ""]))
    (folder / "t.jsonl").write_text("".join(f'{{"v": {cell}}}\n' for cell in cells))
    return [folder / "t.csv", folder / "t.jsonl"]


def rejected(document, cells):
    return [each.index for each in studio.BatchChecker(document).check([f'{{"v": {c}}}' for c in cells]).rejected]


def listed(*values):
    return f"{{metric: invalidValues, arguments: {{validValues: [{', '.join(values)}]}}, mustBe: 0}}"


def test_eight_characters_break_varchar_5_on_every_source(tmp_path, duck):
    document, cells = table("logicalType: string, physicalType: varchar(5)"), ['"abcde"', '"abcdefgh"']
    fill = "CREATE TABLE t (v varchar(5)); INSERT INTO t VALUES ('abcde'), ('abcdefgh')"
    duck.run(fill)
    with closing(sqlite3.connect(tmp_path / "t.sqlite")) as connection:
        connection.executescript(fill)
    frame = pyarrow.table({"v": list(map(json.loads, cells))})
    for source in (*text_files(tmp_path, cells), duck.url, tmp_path / "t.sqlite", frame):
        (failure,) = studio.verify(document, source).failures
        assert (failure.value, "is not varchar(5)" in failure.message) == (1, True), source
    assert rejected(document, cells) == [1]


@pytest.mark.parametrize(
    ("options", "most"), [("format: u64", 2**64 - 1), ("format: u128", 2**128 - 1), (f"maximum: {2**70}", 2**70)]
)
def test_an_integer_is_as_wide_as_its_format_or_its_bound(tmp_path, options, most):
    document = table(f"logicalType: integer, logicalTypeOptions: {{{options}}}")
    for cells, bad in ((["0", str(most)], 0), (["0", str(most + 1)], 1)):
        assert [sum(failing(document, file).values()) for file in text_files(tmp_path, cells)] == [bad, bad]
        assert len(rejected(document, cells)) == bad


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("logicalType: number", ["1.5", "9007199254740992", "9007199254740993", "1e300"]),
        ("physicalType: numeric", ["0.1", "12345678901234567.01", "12345678901234567.02"]),
    ],
)
def test_numbers_that_share_a_double_are_not_duplicates(tmp_path, column, cells):
    document = table(f"{column}, unique: true")
    assert [failing(document, file) for file in text_files(tmp_path, cells)] == [{}, {}]
    assert rejected(document, cells) == []
    again = [*cells, cells[2], cells[0] + "0" * 16]
    assert [failing(document, file) for file in text_files(tmp_path, again)] == [{"duplicates": 2}] * 2
    assert rejected(document, again) == [len(cells), len(cells) + 1]


@pytest.mark.parametrize("to", ["pydantic", "jsonschema"])
@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        (f"logicalType: boolean, quality: [{listed('0', '1')}]", [True, False, None], [0, "true"]),
        (f"logicalType: boolean, quality: [{listed('1')}]", [True], [False]),
        ("logicalType: date, logicalTypeOptions: {format: dd/MM/yyyy}", ["31/01/2026"], ["2026-01-31", "30/02/2026"]),
        (
            "logicalType: timestamp, logicalTypeOptions: {timezone: true}",
            ["2026-01-31T10:00:00Z"],
            ["2026-01-31T10:00:00", "2026-01-31"],
        ),
        ("logicalType: timestamp, physicalType: long", [1769853600], ["2026-01-31T10:00:00Z"]),
        ("logicalType: array, physicalType: 'smallint[]'", [[1, None]], [[40000], ["1"]]),
    ],
)
def test_exports_take_what_a_stream_takes(to, column, good, bad):
    accepts = judge(studio.export(table(column), to), to)
    assert [value for value in good + bad if accepts({"v": value})] == good
    assert rejected(table(column), map(json.dumps, good + bad)) == list(range(len(good), len(good + bad)))


@pytest.mark.parametrize(
    ("type_", "one", "other", "share"),
    [
        ("number", ["1.0"], ["1", "2"], True),
        ("integer", ["'01'"], ["1"], True),
        ("boolean", ["1"], ["true"], True),
        ("timestamp", ["'2026-01-31T10:00:00Z'"], ["'2026-01-31 11:00+01:00'"], True),
        ("string", ["'01'"], ["1"], False),
        ("number", ["1.5"], ["1", "2"], False),
    ],
)
def test_lint_reads_two_lists_as_their_column_does(type_, one, other, share):
    problems = studio.lint(table(f"logicalType: {type_}, quality: [{listed(*one)}, {listed(*other)}]"))
    assert any("shares no value" in problem.message for problem in problems) != share


@pytest.mark.parametrize(("pattern", "cell"), [("yyyy-dd-MM", "2026-01-02"), ("ddMMyyyy", "01022026")])
def test_a_file_reads_dates_by_their_format(tmp_path, pattern, cell):
    options = f"format: {pattern}, minimum: '2026-02-01', maximum: '2026-02-01'"
    document = table(f"logicalType: date, logicalTypeOptions: {{{options}}}")
    assert [failing(document, file) for file in text_files(tmp_path, [f'"{cell}"'])] == [{}, {}]
    assert rejected(document, [f'"{cell}"']) == []


def test_the_items_of_a_physical_array_type_are_checked_in_files(tmp_path):
    (tmp_path / "t.csv").write_text('v\n"{1,NULL}"\n[40000]\n[1.5]\n')
    assert failing(table("physicalType: 'smallint[]'"), tmp_path / "t.csv") == {"type": 2}


def test_keys_that_share_a_double_do_not_match(tmp_path):
    (tmp_path / "t.csv").write_text("v\n9007199254740992\n9007199254740993\n1.5\n")
    (tmp_path / "parents.csv").write_text("v\n9007199254740992\n1.5\n")
    assert failing(table("logicalType: number, relationships: [{to: parents.v}]"), tmp_path) == {"relationship": 1}


def test_a_whole_number_inside_sqlites_json_keeps_its_digits(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.sqlite")) as connection:
        rows = ", ".join(f"""('{{"n": {number}}}')""" for number in (2**53, 2**53 + 1, 1.5))
        connection.executescript(f"CREATE TABLE t (v json); INSERT INTO t VALUES {rows}")
    member = f"{{name: n, logicalType: number, logicalTypeOptions: {{maximum: {2**53}}}}}"
    assert failing(table(f"logicalType: object, properties: [{member}]"), tmp_path / "t.sqlite") == {"bound": 1}
