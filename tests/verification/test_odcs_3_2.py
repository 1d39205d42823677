"""What ODCS 3.2 adds: computed properties, variables in any text, nested parents and vectors."""

import pytest

import studio
from studio.contract import read_contract
from studio.linter.run import lint_contract
from studio.sources import open_source
from studio.stream.check.checker import BatchChecker
from studio.verification import Options
from studio.verification.history.rebuild import history
from studio.verification.inspect.failing_rows import failing_rows
from tests.support.measuring import document, fill

ID, TEXT = {"name": "id", "logicalType": "integer"}, {"logicalType": "string"}


def contract(*columns, tables=(), **more):
    return document({"name": "t", "properties": [ID, *columns]}, *tables, apiVersion="v3.2.0", **more)


def outcomes(report):
    assert not report.problems
    return {(each.column, each.kind): (each.outcome, each.value) for each in report.results if each.column != "id"}


def test_a_computed_dimension_needs_no_column(db):
    db.run("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    computed = {"name": "year", **TEXT, "semanticType": "dimension", "transformLogic": "YEAR(day)", "required": True}
    seen = outcomes(studio.verify(contract(computed, {"name": "region", **TEXT, "semanticType": "dimension"}), db.url))
    assert [outcome for outcome, _ in seen.values()] == ["skipped", "skipped", "fail"]


WITH_VARIABLES = contract(
    {
        "name": "email",
        "physicalName": "${COLUMN}",
        "logicalType": "string",
        "physicalType": "${TYPE:-text}",
        "required": True,
        "logicalTypeOptions": {"format": "${FORMAT}"},
    },
    {"name": "seen", "logicalType": "timestamp", "logicalTypeOptions": {"defaultTimezone": "${ZONE:-UTC}"}},
    slaProperties=[{"property": "latency", "value": "${AGE}", "unit": "${UNIT:-d}", "element": "t.seen"}],
)
VARIABLES = {"COLUMN": "mail_address", "FORMAT": "email", "AGE": "3"}


@pytest.fixture
def mail(db):
    fill(db, "mail_address text, seen timestamp", [("a@b.co", None), ("nobody", None), (None, None)])
    db.run("UPDATE t SET seen = now() - INTERVAL '2 days'")
    return db


def test_variables_in_names_types_formats_and_service_levels(mail, tmp_path):
    assert lint_contract(read_contract(WITH_VARIABLES)) == []
    (tmp_path / "t.csv").write_text("id,mail_address,seen\n1,a@b.co,2020-01-01 00:00:00\n2,nobody,\n3,,\n")

    def seen(source, **changes):
        report = studio.verify(WITH_VARIABLES, source, variables=VARIABLES | changes)
        return {each.kind: each.outcome for each in report.results if each.outcome != "pass"}, report

    assert seen(mail.url)[0] == {"nulls": "fail", "format": "fail"}
    assert seen(tmp_path / "t.csv")[0] == {"nulls": "fail", "format": "fail", "freshness": "fail"}
    wrong, report = seen(mail.url, AGE="PT6H", TYPE="s3cretType")
    assert wrong.keys() == {"nulls", "format", "freshness", "type"} and "s3cret" not in str(report.to_json())


@pytest.mark.parametrize("name", VARIABLES)
def test_a_variable_that_is_not_set_is_an_error(mail, name):
    report = studio.verify(WITH_VARIABLES, mail.url, variables={k: v for k, v in VARIABLES.items() if k != name})
    assert report.errors and all(f"{name} is not set" in each.message for each in report.errors)


def test_variables_in_failing_rows_history_and_streams(mail):
    read, options = read_contract(WITH_VARIABLES), Options(variables=VARIABLES)
    (rule,) = (each for each in read.rules if each.measure.kind == "format")
    with failing_rows(read, rule, open_source(mail.url), options) as bad:
        assert len(bad.page(9).rows) == 1
    assert history(read, [rule], open_source(mail.url), options).values(rule)[-1] == 1
    records = [{"id": 1, "mail_address": value} for value in ("a@b.co", "nobody", None)]
    assert [each.index for each in BatchChecker(WITH_VARIABLES, variables=VARIABLES).check(records).rejected] == [1, 2]


@pytest.mark.parametrize(
    "target",
    ["accounts.address.street", "/schema/accounts/properties/address/properties/street", "accounts.homes.street"],
)
def test_a_parent_inside_a_column(db, target):
    fill(db, "street text", [["High St"], ["Low St"], [None]])
    fill(db, "address json, homes json", [({"street": "High St"}, [{"street": "High St"}]), (None, None)], "accounts")
    address = {"logicalType": "object", "properties": [{"name": "street", **TEXT}]}
    columns = [ID, {"name": "address", **address}, {"name": "homes", "logicalType": "array", "items": address}]
    link = {"name": "street", **TEXT, "relationships": [{"to": target}]}
    report = studio.verify(contract(link, tables=[{"name": "accounts", "properties": columns}]), db.url)
    assert outcomes(report)["street", "relationship"] == ("fail", 1)


VECTOR = {"name": "v", "logicalType": "vector", "logicalTypeOptions": {"dimensions": 3, "distanceMetric": "cosine"}}


@pytest.mark.parametrize("type_", ["real[]", "json"])
def test_a_vectors_dimensions(db, type_):
    written = "{{{}}}" if (db.engine, type_) == ("postgres", "real[]") else "[{}]"
    fill(db, f"v {type_}", [[written.format(items)] for items in ("1,2,3", "1,2", "1,2,3,4", "")] + [[None]])
    assert outcomes(studio.verify(contract(VECTOR), db.url))["v", "dimensions"] == ("fail", 3)


def test_a_vectors_dimensions_in_a_stream_and_in_exports():
    batch = BatchChecker(contract(VECTOR)).check([{"v": [1, 2, 3]}, {"v": [1.5]}, {"v": None}])
    assert [each.index for each in batch.rejected] == [1]
    for target, said in (("jsonschema", '"minItems": 3'), ("pydantic", "max_length=3"), ("markdown", "3 dimensions")):
        assert said in "".join(studio.export(contract(VECTOR), target).files.values())
