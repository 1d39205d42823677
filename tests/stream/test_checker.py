import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

import studio
from studio.stream.check.json_messages import MOST_BYTES, MOST_DEPTH
from tests.stream.events import EVENTS, event
from tests.support.contracts import contract, outcomes


def checker_of(*columns, quality="[]", more="", version="v3.1.0", **options):
    table = f"schema:\n  - name: t\n    quality: {quality}\n    properties:\n"
    text = table + "".join(f"      - {column}\n" for column in columns) + more
    return studio.BatchChecker(contract(text, version), **options)


def verdicts(checker, records):
    return {rejected.index: rejected.rules for rejected in checker.check(records).rejected}


@pytest.fixture(scope="module")
def checker():
    return studio.BatchChecker(contract(EVENTS))


def test_good_records_go_on_as_given_and_bad_ones_have_every_rule(checker):
    records = [event(1), {"id": 2, "user_id": "u"}, event(1, user_id=None, amount=-1), None, event(3).decode()]
    batch = checker.check(iter(records))
    assert list(map(id, batch.valid)) == [id(records[index]) for index in (0, 1, 3, 4)]
    (rejected,) = batch.rejected
    assert (rejected.index, rejected.record) == (2, records[2])
    assert rejected.rules == ["events.id.unique", "events.user_id.required", "events.amount.minimum"]
    assert [result.id for result in batch.report.failures] == rejected.rules
    assert {result.measurement.rows for result in batch.report.failures} == {4}
    assert checker.check([]).report.ok


# Each column, the JSON values that fit it, and those that do not.
TYPES = [
    (
        "logicalType: integer",
        ["12", "-0", "12.0", "1e3", str(2**63 - 1)],
        ['"12"', "true", "1.5", "[1]", str(2**63), "1e30"],
    ),
    ("logicalType: integer, physicalType: int", ["2147483647"], ["2147483648"]),
    ("physicalType: ubigint", [str(2**64 - 1)], ["-1", str(2**64), "false"]),
    ("logicalType: integer, physicalType: 'number(38,0)'", ["9" * 38], ["9" * 39, "0.5", '"1"']),
    ("logicalType: number", ["1", "1.5", "1e308"], ['"1.5"', "false", "{}", "9" * 400]),
    ("logicalType: number, physicalType: real", ["3e38"], ["4e38"]),
    ("logicalType: number, physicalType: 'decimal(4,2)'", ["99.99", "0.10", "7"], ["100", "0.001", "1e308"]),
    (
        "logicalType: number, physicalType: 'decimal(30,2)'",
        ["9" * 28 + ".99", "0.1"],
        ["1" * 20 + ".001", "1e28", "true"],
    ),
    ("logicalType: string", ['""', '"12"', '"\\u0000\'\\\\"'], ['{"id": "u"}', "12", "true", '["u"]']),
    ("logicalType: string, physicalType: varchar(2)", ['"é😀"'], ['"abc"']),
    ("logicalType: string, physicalType: uuid", [f'"{uuid.UUID(int=1)}"'], ['"1"', f'"{uuid.UUID(int=1)}\\n"']),
    ("logicalType: boolean", ["true", "false"], ["1", "0", '"true"']),
    ("logicalType: date", ['"2024-02-29"'], ['"2023-02-29"', '"2024-1-2"', '"2024-01-02T10:00:00Z"', "20240102"]),
    ("logicalType: date, logicalTypeOptions: {format: dd/MM/yyyy}", ['"29/02/2024"'], ['"02/29/2024"', '"2024-02-29"']),
    (
        "logicalType: timestamp",
        [
            '"2024-01-02T10:00:00Z"',
            '"2024-01-02 10:00:00.123456789+01"',
            '"2024-01-02T10:00"',
            '"0001-01-01T00:00:00+23:59"',
        ],
        ['"2024-01-02"', '"epoch"', '"infinity"', "1700000000", '"2024-01-02T25:00:00Z"', '"10:00"'],
    ),
    (
        "logicalType: timestamp, logicalTypeOptions: {timezone: true}",
        ['"2024-01-02T10:00:00Z"'],
        ['"2024-01-02T10:00:00"'],
    ),
    ("logicalType: timestamp, physicalType: long", ["1700000000000"], ['"2024-01-02T10:00:00Z"']),
    ("logicalType: time", ['"10:00:00"', '"10:00"', '"23:59:59.5+02:00"'], ['"24:30:00"', "10"]),
    ("logicalType: object", ["{}", '{"a": [null]}'], ["[]", '"{}"']),
    ("logicalType: array, items: {logicalType: integer}", ["[]", "[1, null]"], ["{}", '"[]"', '[1, "2"]']),
    ("logicalType: array, physicalType: 'text[]', items: {logicalType: string}", ['["a"]'], ["[1]"]),
    ("logicalType: object, properties: [{name: a, logicalType: string}]", ['{"a": "x"}', "{}"], ['{"a": 1}']),
]


@pytest.mark.parametrize(("column", "fitting", "unfitting"), TYPES, ids=[row[0] for row in TYPES])
def test_types_are_strict(column, fitting, unfitting):
    typed = checker_of(f"{{name: v, required: true, {column}}}")
    messages = [f'{{"v": {value}}}' for value in (*fitting, *unfitting)]
    batch = typed.check(messages)
    assert batch.valid == messages[: len(fitting)]
    assert {breach.kind for rejected in batch.rejected for breach in rejected.breaches} == {"type"}
    assert [typed.check([message]).report.ok for message in messages] == [each in batch.valid for each in messages]
    assert verdicts(typed, ['{"v": null}', "{}"]) == {0: ["t.v.required"], 1: ["t.v.required"]}


def test_python_values():
    import numpy as np
    import pandas as pd

    typed = checker_of(
        "{name: n, logicalType: integer, logicalTypeOptions: {minimum: 1}}",
        "{name: x, logicalType: number, logicalTypeOptions: {minimum: 0}}",
        "{name: s, logicalType: string, logicalTypeOptions: {minLength: 1}}",
        "{name: d, logicalType: date}",
        "{name: at, logicalType: timestamp, logicalTypeOptions: {minimum: '2020-01-01T00:00:00Z'}}",
        "{name: o, logicalType: object, logicalTypeOptions: {minProperties: 1}}",
    )
    circular = {}
    circular["self"] = circular
    good = [{"n": np.int64(1)}, {"n": Decimal(2)}, {"x": Decimal("0.5")}, {"x": np.float32(1)}, {"s": uuid.uuid4()}]
    good += [{"d": date(2024, 1, 2)}, {"at": datetime.now(UTC)}, {"at": pd.Timestamp("2024-01-02")}, {"at": pd.NaT}]
    good += [{"s": np.str_("a")}, {"n": pd.NA}, {"o": {"a": np.int8(1)}}]
    bad = [{"n": True}, {"n": np.int64(0)}, {"x": float("nan")}, {"x": float("inf")}, {"s": b"a"}, {"s": "\ud800"}]
    bad += [{"d": datetime.now()}, {"at": pd.Timestamp("2019-01-02")}, {"o": circular}, {"o": {"a": object()}}, [1], 7]
    assert list(verdicts(typed, good + bad)) == list(range(len(good), len(good) + len(bad)))
    assert [len(typed.check([each]).valid) for each in good + bad] == [1] * len(good) + [0] * len(bad)


def test_a_message_that_is_no_record_is_rejected_with_the_cause(checker):
    def nested(depth):
        return event(9)[:-1] + b', "x": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"

    causes = {
        b'{"id": 1': "json",
        b"": "json",
        b'{"id": NaN}': "json",
        event(1) + event(2): "json",
        b"\0\0\0\0\1" + event(1): "json",
        b'{"id": 1, "user_id": "u", "x": "\xe9"}': "encoding",
        b'{"id": 1, "user_id": "u", "\xe9": 1}': "encoding",
        event(1).decode().encode("utf-16"): "encoding",
        b"[" + event(1) + b"]": "object",
        b"null": "object",
        b'"text"': "object",
        b'{"id": 1, "user_id": "u", "x": 1e999}': "number",
        b'{"id": ' + b"9" * 5000 + b"}": "number",
        event(1, x="x" * MOST_BYTES): "size",
        nested(MOST_DEPTH + 1): "depth",
        b"[" * 100_000: "depth",
    }
    fine = [nested(MOST_DEPTH), event(10, x='\\"[' * 500)]
    batch = checker.check([*causes, *fine])
    assert [rejected.rules for rejected in batch.rejected] == [[f"message.{cause}"] for cause in causes.values()]
    assert batch.valid == fine
    assert {result.id for result in batch.report.failures} == {f"message.{cause}" for cause in causes.values()}


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (rb'{"a": "\ud83d"}', "half a surrogate pair"),
        (rb'{"a": "\uDE00 and so on"}', "half a surrogate pair"),
        (rb'{"a": "\ud83d\ude00 \\ud83d"', "ends too soon"),
        ('{"a": 1}'.encode("utf-16-le"), "UTF-16"),
        ('{"a": 1}'.encode("utf-16-be"), "UTF-16"),
    ],
)
def test_the_cause_is_the_true_one(checker, message, cause):
    assert cause in checker.check([message]).rejected[0].breaches[0].message


def test_keys_that_the_contract_lacks_are_read_as_strictly_once_they_are_known(checker):
    known = [event(number, x=1) for number in range(600)]
    for odd, rule in [
        (b"1e999", "message.number"),
        (b'"\xff"', "message.encoding"),
        (b"[" * 70 + b"]" * 70, "message.depth"),
    ]:
        assert verdicts(checker, [*known, event(600, x="?").replace(b'"?"', odd)]) == {600: [rule]}
    assert checker.check([*known, event(600, y=None)]).report.warnings[0].message.endswith(": x, y.")
    twice = b'{"id": "1", "\\u0069d": 1, "user_id": "u", "user_id": null}'
    assert verdicts(checker, [twice]) == {0: ["events.user_id.required"]}


def test_tolerances_warnings_and_aggregates_are_reported_and_reject_nothing():
    quality = [
        {"id": "size", "metric": "rowCount", "mustBeGreaterThan": 10},
        {"id": "mean", "type": "sql", "query": "SELECT AVG(n) FROM {object}", "mustBeLessThan": 2},
        {
            "id": "outliers",
            "type": "sql",
            "query": "SELECT COUNT(*) FROM t WHERE n > (SELECT AVG(n) FROM t)",
            "mustBe": 0,
        },
        {
            "id": "joined",
            "type": "sql",
            "query": "SELECT COUNT(*) FROM {object} WHERE n NOT IN (SELECT n FROM u)",
            "mustBe": 0,
        },
        {"id": "rows", "type": "sql", "query": "SELECT n FROM {object}", "mustBe": 0},
        {"id": "words", "type": "text", "description": "Is right."},
    ]
    nulls = "{id: few, metric: nullValues, unit: percent, mustBeLessThan: 50}, "
    nulls += "{id: none, metric: nullValues, mustBe: 0, severity: warning}"
    judged = checker_of(
        f"{{name: n, logicalType: integer, quality: [{nulls}], relationships: [{{to: u.n}}]}}",
        "{name: at, logicalType: timestamp}",
        quality=json.dumps(quality),
        more="  - {name: u, properties: [{name: n, logicalType: integer, required: true}]}\n"
        "slaProperties: [{id: fresh, property: freshness, value: 1, unit: h, element: t.at}]\n",
        table="t",
    )
    at = (datetime.now(UTC) - timedelta(hours=2)).isoformat()
    batch = judged.check([{"n": 1, "at": at}, {"n": 5, "new": 1}, {}])
    assert batch.rejected == []
    assert outcomes(batch.report) == {
        "t.schema": "warn",
        "few": "pass",
        "none": "warn",
        "size": "fail",
        "mean": "fail",
        "outliers": "fail",
        "fresh": "fail",
        "rows": "error",
        "joined": "skipped",
        "words": "skipped",
        "t.n.relationship.0": "skipped",
    }
    values = {result.id: result.value for result in batch.report.results}
    assert (values["mean"], values["few"], values["fresh"]) == (3, pytest.approx(100 / 3), pytest.approx(2, abs=0.2))
    assert sum("needs the table u" in result.message for result in judged.unchecked) == 2
    assert outcomes(judged.check([{"at": datetime.now(UTC)}]).report)["fresh"] == "pass"


def counting(rule_id, condition):
    return {"id": rule_id, "type": "sql", "query": f"SELECT COUNT(*) FROM {{object}} WHERE {condition}", "mustBe": 0}


def test_a_value_that_a_sql_rule_fails_on_rejects_only_its_record():
    rules = [
        counting("cast", "CAST(code AS INT) > ${MOST}"),
        counting("each", "EXISTS (SELECT 1 FROM unnest(parts) AS p(part) WHERE CAST(part AS INT) > 5)"),
        counting("exact", "price * 3 <> total"),
    ]
    money = "logicalType: number, physicalType: 'decimal(9,2)'"
    judged = checker_of(
        "{name: code, logicalType: string}",
        "{name: parts, logicalType: array, items: {logicalType: string}}",
        f"{{name: price, {money}}}",
        f"{{name: total, {money}}}",
        quality=json.dumps(rules),
        variables={"MOST": "5"},
    )
    records = [{"code": "1", "parts": ["1"], "price": 0.1, "total": 0.3}, {"code": "x"}, {"code": "9"}]
    records += [{"parts": ["1", "x"]}, {"parts": ["9"]}, {"price": 0.1, "total": 0.31}, {}]
    assert verdicts(judged, records) == {1: ["cast"], 2: ["cast"], 3: ["each"], 4: ["each"], 5: ["exact"]}


def test_uniqueness_keeps_the_first_record_that_goes_through(checker):
    records = [event(1), event(1), event(2, amount=-1), event(2), event(2), event(None), event(None)]
    assert verdicts(checker, records) == {
        1: ["events.id.unique"],
        2: ["events.id.unique", "events.amount.minimum"],
        4: ["events.id.unique"],
        5: ["events.id.required"],
        6: ["events.id.required"],
    }
    assert verdicts(checker, records[:1]) == {}
    two = checker_of("{name: a, logicalType: integer, unique: true}", "{name: b, logicalType: string, unique: true}")
    pairs = [(1, "x"), (1, "y"), (2, "y"), (3, "Y"), (4, "y")]
    assert list(verdicts(two, [{"a": a, "b": b} for a, b in pairs])) == [1, 4]


def test_threads_can_share_a_checker(checker):
    def rejected(bad):
        return list(verdicts(checker, [event(n, amount=-(n == bad)) for n in range(50)]))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(rejected, range(50))) == [[bad] for bad in range(50)]


def test_maps_and_what_is_inside_arrays():
    stock = "map: {key: {logicalType: string}, value: {logicalType: integer, logicalTypeOptions: {minimum: 0}}}"
    line = "{name: sku, logicalType: string, required: true, unique: true}"
    nested = checker_of(
        f"{{name: stock, logicalType: map, {stock}}}",
        f"{{name: lines, logicalType: array, items: {{logicalType: object, properties: [{line}]}}}}",
        version="v3.2.0",
    )
    records = [{"stock": {"a": 1}, "lines": [{"sku": "a"}, {"sku": "b"}]}, {"stock": {"a": "1"}}, {"stock": {"a": -1}}]
    records += [{"lines": [{"sku": "a"}, {}]}, {"lines": [{"sku": "a"}] * 2}, {"lines": [{"sku": 1}]}, {"lines": [1]}]
    kinds = [[breach.kind for breach in each.breaches] for each in nested.check(records).rejected]
    assert kinds == [["type", "bound"], ["bound"], ["nulls"], ["duplicates"], ["type"], ["type"]]


def test_times_without_an_offset_are_in_the_columns_zone():
    options = "{defaultTimezone: Asia/Tokyo, minimum: '2024-01-01T00:00:00Z'}"
    for physical in ("timestamptz", "timestamp"):
        zoned = checker_of(
            f"{{name: at, logicalType: timestamp, physicalType: {physical}, logicalTypeOptions: {options}}}"
        )
        times = ["2024-01-01T08:59:59", "2024-01-01T09:00:00", "2024-01-01T00:59:59+01:00", "2024-01-01T00:00:00Z"]
        assert list(verdicts(zoned, [{"at": at} for at in times])) == [0, 2]


def test_names_and_values_stay_text():
    names = ["row 0", "broken", 'a"b', "$1", "it's; --", "100%", "a.b", "t"]
    values = ["'); SELECT 1; --", "\\'", "$$\u00a0\u2003", "\0", "?"]
    rule = {"metric": "invalidValues", "arguments": {"validValues": values[:3]}, "mustBe": 0}
    columns = [
        {"name": f"c{n}", "physicalName": name, "logicalType": "string", "quality": [rule]}
        for n, name in enumerate(names)
    ]
    batch = checker_of(*map(json.dumps, columns)).check([dict.fromkeys(names, value) for value in values])
    assert [(rejected.index, len(rejected.rules)) for rejected in batch.rejected] == [(3, 8), (4, 8)]


def test_more_rules_than_one_statement_holds():
    wide = checker_of(
        *(f"{{name: c{n}, logicalType: integer, logicalTypeOptions: {{maximum: 0}}}}" for n in range(130))
    )
    assert verdicts(wide, [{f"c{n}": 1} for n in range(130)]) == {n: [f"t.c{n}.maximum"] for n in range(130)}


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_data_frames(checker, library):
    module = __import__(library)
    columns = {"ID": [1, None, 3, 3], "user_id": ["a", "b", "c", "d"], "amount": [1.5, 2.0, None, 4.0]}
    frame = module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
    batch = checker.check(frame)
    assert [(each.index, each.rules, each.record["user_id"]) for each in batch.rejected] == [
        (1, ["events.id.required"], "b"),
        (3, ["events.id.unique"], "d"),
    ]
    assert type(batch.valid) is type(frame)
    assert list(map(str, batch.valid["user_id"])) == ["a", "c"]
    assert checker.check(batch.valid).report.outcome == "pass"
    assert len(checker.check(frame[1:2]).valid) == 0


@pytest.mark.parametrize("library", ["pandas", "pandas on Arrow", "polars", "pyarrow"])
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_times_in_data_frames(timed, library, unit):
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    new_year = datetime(2024, 1, 1, tzinfo=UTC)
    moments = [new_year, new_year - timedelta(seconds=1), None, datetime(1970, 1, 1, tzinfo=UTC)]
    table = pa.table(
        {
            "zoned": pa.array(moments, pa.timestamp(unit, "Asia/Tokyo")),
            "naive": pa.array([each and each.replace(tzinfo=None) for each in moments], pa.timestamp(unit)),
            "day": [each and each.date() for each in moments],
        }
    )
    made = {"pandas": table.to_pandas, "polars": lambda: pl.from_arrow(table), "pyarrow": lambda: table}
    made["pandas on Arrow"] = lambda: table.to_pandas(types_mapper=pd.ArrowDtype)
    rejected = timed.check(made[library]()).rejected
    assert rejected == timed.check(table.to_pylist()).rejected
    assert [[breach.kind for breach in each.breaches] for each in rejected] == [
        ["bound"] * 3,
        ["nulls"] * 3,
        ["bound"] * 3,
    ]


@pytest.fixture(scope="module")
def timed():
    stamp = "required: true, logicalType: timestamp, logicalTypeOptions"
    return checker_of(
        f"{{name: zoned, {stamp}: {{timezone: true, minimum: '2024-01-01T00:00:00Z'}}}}",
        f"{{name: naive, {stamp}: {{timezone: false, minimum: '2024-01-01T00:00:00'}}}}",
        "{name: day, required: true, logicalType: date, logicalTypeOptions: {minimum: '2024-01-01'}}",
    )


def test_a_time_that_python_cannot_hold_rejects_only_its_row():
    import pyarrow as pa

    table = pa.table({"at": pa.array([0, 2**63 - 1, None], pa.timestamp("us"))})
    assert verdicts(checker_of("{name: at, logicalType: timestamp}"), table) == {1: ["t.at.type"]}


def test_a_long_batch_is_judged_as_one_whatever_its_parts(monkeypatch):
    import polars as pl

    mean = {"id": "mean", "type": "sql", "query": "SELECT AVG(id) FROM {object}", "mustBe": 1}
    each = counting("each", "EXISTS (SELECT 1 FROM unnest([code]) AS p(part) WHERE CAST(part AS INT) > 5)")
    judged = checker_of(
        "{name: id, logicalType: integer, required: true, unique: true}",
        "{name: code, logicalType: string, logicalTypeOptions: {maxLength: 1}}",
        quality=json.dumps([mean, each]),
    )
    records = [{"id": n % 23 or None, "code": "x" if n % 11 == 0 else str(n % 12)} for n in range(30)]
    messages = [*map(json.dumps, records), '{"id": "1", "new": 1}', "{", '{"id": 1}']
    messages[4:4] = [None] * 8

    def judge():
        batches = [judged.check(given) for given in (records, messages, pl.DataFrame(records))]
        assert batches[0].rejected == batches[2].rejected
        return [(batch.rejected, list(map(str, batch.report.results))) for batch in batches]

    whole = judge()
    assert {rule for rejected in whole[0][0] for rule in rejected.rules} == {
        "each",
        "t.code.maxLength",
        "t.id.required",
        "t.id.unique",
    }
    monkeypatch.setattr("studio.stream.check.json_messages.PART_ROWS", 4)
    monkeypatch.setattr("studio.stream.check.checker.PART_ROWS", 4)
    assert judge() == whole


@pytest.mark.parametrize(
    ("column", "quality", "complaint"),
    [
        ("{name: a, logicalType: string, requird: true}", [], "not a valid contract"),
        ("{name: a, logicalType: string}", [counting("gone", "b > 1")], "gone"),
        ("{name: a, logicalType: string}", [counting("constant", "CAST('x' AS INT) > 1")], "constant"),
        ("{name: a, logicalType: string}", [counting("unset", "a > '${NOT_SET_ANYWHERE}'")], "NOT_SET_ANYWHERE"),
        ("{name: a, logicalType: string}", [counting("out", "a IN (SELECT content FROM read_text('x'))")], "read_text"),
    ],
)
def test_it_refuses_a_contract_that_it_could_not_enforce(column, quality, complaint):
    with pytest.raises(studio.StudioError, match=complaint):
        checker_of(column, quality=json.dumps(quality))


def test_one_of_several_tables_must_be_named():
    with pytest.raises(studio.StudioError, match=r"several tables.*: t, u"):
        checker_of("{name: a, logicalType: string}", more="  - name: u\n")
