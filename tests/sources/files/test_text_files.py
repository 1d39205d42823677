import gzip
import json

import pytest

import studio
from studio.contract import read_contract
from studio.sources import open_source
from tests.support.contracts import contract, outcomes

SALES = contract("""
    schema:
      - name: sales
        properties:
          - {name: code, logicalType: string, required: true, logicalTypeOptions: {pattern: '^[0-9]{5}$'}}
          - {name: qty, logicalType: integer, required: true}
          - {name: amount, logicalType: number, physicalType: 'decimal(8,2)'}
          - {name: day, logicalType: date}
          - {name: paid, logicalType: boolean}
""")
CLEAN = "code,qty,amount,day,paid\n00123,1000,1234.50,2026-01-31,true\n00124,2,0.25,2026-02-01,false\n"
VALUES = [("00123", "1000", "1234.50", "2026-01-31", "True"), ("00124", "2", "0.25", "2026-02-01", "False")]
SAVED_AS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "german": "code;qty;amount;day;paid\n00123;1.000;1.234,5;31.01.2026;TRUE\n00124;2;0,25;01.02.2026;FALSE\n",
    "french": "code;qty;amount;day;paid\n00123;1 000;1\u202f234,50;31/01/2026;1\n00124;2;0,25;01/02/2026;0\n",
    "american": 'code,qty,amount,day,paid\n00123,"1,000","1,234.50",1/31/26,Yes\n00124,2.0,.25,2/1/26,No\n',
    "month names": CLEAN.replace("2026-01-31", "31-Jan-2026").replace("2026-02-01", '"February 1, 2026"'),
    "midnight": CLEAN.replace("-31,", "-31 00:00:00,"),
    "title": "Sales report\nExported,today\n\n" + CLEAN,
    "padded title": "Sales report,,,,\n,,,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("true\n", "true\n\n,,,,\n") + ",,,,\n\n",
    "empty column": CLEAN.replace("\n", ",\n"),
    "index column": ",code,qty,amount,day,paid\n0," + CLEAN.partition("\n")[2].replace("true\n", "true\n1,"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "line of spaces": CLEAN.replace("true\n", "true\n   \n"),
    "spaced": CLEAN.replace(",", ", "),
    "spaced header": CLEAN.replace("code,qty", "Code, qty "),
}


def read(path, document=SALES):
    with open_source(path).session() as session:
        if document:
            session.expect(read_contract(document))
        name = next(iter(session.describe("main", ["sales"])))
        return [tuple(map(str, row)) for row in session.rows(f'SELECT * FROM "{name}"')]


@pytest.fixture
def file(tmp_path):
    def write(text, name="sales.csv"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def failure(path, document=SALES):
    report = studio.verify(document, path)
    assert report.exit_status == 2
    return report.errors[0].message


@pytest.mark.parametrize("style", SAVED_AS)
def test_a_file_as_a_spreadsheet_saves_it_reads_like_a_clean_one(file, style):
    assert read(file(SAVED_AS[style])) == VALUES


def test_a_compressed_file_of_any_name_is_the_contracts_one_table(file):
    assert studio.verify(SALES, file(gzip.compress(CLEAN.encode()), "export [1].csv.gz")).ok


def test_a_value_that_does_not_fit_is_counted_with_its_row_and_is_not_a_null(file):
    path = file("Title\n" + CLEAN + "00125,1.5,0.125,2026-02-30,maybe\n00126,x,1,2026-02-03 10:00,true\n")
    report = studio.verify(SALES, path, samples=5)
    assert {r.column: r.value for r in report.failures} == {"qty": 2, "amount": 1, "day": 2, "paid": 1}
    assert "row 3 of sales.csv" in report.failures[0].message
    assert report.failures[0].samples.rows == [("sales.csv", 3, "1.5"), ("sales.csv", 4, "x")]
    assert outcomes(report)["sales.qty.required"] == "pass"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "code,day\n1,01/02/2026\n",
            "`01/02/2026` in column `day`, row 1 of sales.csv, could have the day or the month",
        ),
        ("code;amount\n1;1.230\n", "could have a decimal mark or a thousands mark"),
        ("code,qty\n1,2\n2,3,4\n", "Line 3 of sales.csv has more cells than the header"),
        ("code,,qty\n1,x,2\n", "a value under no heading in row 1 of sales.csv"),
        ("code,qty,day\n1,2,2026-01-31\nTotal,2,\n", "looks like a row of totals"),
        pytest.param("code,qty\n1\n" + "1,2\n" * 9000 + '"3,4\n5,6\n', "quote that is not closed", id="late quote"),
        ("code,qty,Qty\n1,2,3\n", "the column `qty` twice"),
        ("code,qty\né,1\n".encode("latin-1"), "UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ('code,qty\n"1,2\n3,4\n', "quote"),
        ("", "is empty"),
    ],
)
def test_what_is_ambiguous_or_broken_gets_its_cause(file, text, cause):
    assert cause in failure(file(text))


@pytest.mark.parametrize(
    ("cells", "values"),
    [(["1.234", '"2,5"'], ["1234.000", "2.500"]), (["12.500", "0.250", '"1,234"'], ["12.500", "0.250", "1234.000"])],
)
def test_decimals_that_were_read_at_once_still_follow_the_tables_mark(file, cells, values):
    amounts = SALES.set(("schema", 0, "properties", 2, "physicalType"), "decimal(8,3)")
    assert [row[1] for row in read(file("code,amount\n" + "".join(f"a,{cell}\n" for cell in cells)), amounts)] == values


def test_the_contracts_format_settles_the_order_of_dates(file):
    american = SALES.set(("schema", 0, "properties", 3, "logicalTypeOptions"), {"format": "MM/dd/yyyy"})
    assert read(file("code,day\n1,01/02/2026\n"), american) == [("1", "2026-01-02")]


def test_offsets_are_applied_and_other_times_are_in_the_default_zone(file):
    column = "{name: at, logicalType: timestamp, logicalTypeOptions: {defaultTimezone: Europe/Paris}}"
    times = contract(f"schema: [{{name: sales, properties: [{column}]}}]")
    rows = read(
        file("at\n2026-01-31T10:00:00Z\n2026-01-31 11:00\n2026-01-31T12:00:00+02:00\n31/01/2026 11:00\n"), times
    )
    assert rows == [("2026-01-31 10:00:00+00:00",)] * 4


@pytest.mark.parametrize("style", ["clean", "german", "title"])
def test_a_draft_keeps_codes_as_text_and_passes(file, style):
    path = file(SAVED_AS[style])
    draft = studio.draft(path)
    types = [column["logicalType"] for column in draft.data["schema"][0]["properties"]]
    assert types == ["string", "number" if style == "german" else "integer", "number", "date", "boolean"]
    assert studio.verify(draft).ok


def test_a_glob_is_one_table_whose_files_must_agree(file, tmp_path):
    file(CLEAN, "sales_1.csv")
    file("paid,day,amount,qty,code\ntrue,2026-03-01,1.00,x,00200\n", "sales_2.csv")
    report = studio.verify(SALES, tmp_path / "sales_*.csv")
    assert [r.value for r in report.failures] == [1]
    assert max(r.measurement.rows or 0 for r in report.results) == 3
    assert "row 1 of sales_2.csv" in report.failures[0].message
    file("code,qty\n1,2\n", "sales_3.csv")
    assert "sales_1.csv has `amount`, and sales_3.csv does not" in failure(tmp_path / "sales_*.csv")
    with pytest.raises(studio.StudioError, match="No file matches"):
        studio.verify(SALES, tmp_path / "*.parquet")


@pytest.mark.parametrize("name", ["sales.jsonl", "sales.json"])
def test_json_types_are_strict(file, name):
    good = {"code": "00123", "qty": 1, "amount": 1.5, "day": "2026-01-31", "paid": True}
    records = [good, {**good, "qty": "12", "paid": 1}, {**good, "code": {"a": 1}, "amount": None}, {"code": 12345}]
    path = file(json.dumps(records, indent=1) if name.endswith("json") else "\n".join(map(json.dumps, records)), name)
    failed = {r.id: r.value for r in studio.verify(SALES, path).failures}
    assert failed == {"sales.code.type": 2, "sales.qty.type": 1, "sales.paid.type": 1, "sales.qty.required": 1}
    assert studio.verify(studio.draft(path)).ok


def test_a_contracts_sql_reads_the_folders_tables_and_no_other_file(file, tmp_path):
    file(CLEAN, "data/sales.csv")
    file("code\n00123\n", "data/returns.csv")
    secret = file("n\n1\n", "secret.csv")
    queries = {
        "join": "SELECT COUNT(*) - 1 FROM sales JOIN returns USING (code)",
        "out": f"SELECT MAX(n) FROM '{secret}'",
    }
    rules = [{"id": name, "type": "sql", "query": query, "mustBe": 0} for name, query in queries.items()]
    found = outcomes(studio.verify(SALES.set(("schema", 0, "quality"), rules), tmp_path / "data"))
    assert (found["join"], found["out"]) == ("pass", "error")
