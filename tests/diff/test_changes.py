import json
import random
import subprocess
import sys

import pytest

import studio
from studio.contract.measures.base import Bump
from studio.diff.comparison import is_high_enough, next_version
from studio.diff.text_diff import text_diff
from studio.document import Document
from tests.support.contracts import contract


def with_column(settings, rest=""):
    return contract(f"schema:\n  - name: t\n    properties:\n      - {{name: c, {settings}}}\n{rest}")


def quality(*entries):
    return f"quality: [{', '.join('{' + entry + '}' for entry in entries)}]"


def nulls(threshold, more=""):
    return f"metric: nullValues, {threshold}{more and ', ' + more}"


def percent(limit, more=""):
    return nulls(f"mustBeLessOrEqualTo: {limit}, unit: percent", more)


def listed(values):
    return quality(f"metric: invalidValues, arguments: {{validValues: [{values}]}}, mustBe: 0")


def option(text, logical="number"):
    return f"logicalType: {logical}, logicalTypeOptions: {{{text}}}"


def sql(query, threshold="mustBe: 0"):
    return quality(f'id: q, type: sql, query: "{query}", {threshold}')


SAME = [
    ("physicalType: 'numeric(9,2)'", "physicalType: 'NUMERIC(9, 2)'"),
    ("physicalType: 'decimal(9)'", "physicalType: 'numeric(9,0)'"),
    ("physicalType: int4", "physicalType: integer"),
    (listed("red, green, blue"), listed("blue, red, green")),
    (listed("1, 2"), listed("'2', 1.0")),
    (listed("red, green"), "enum: [{value: green}, {value: red}]"),
    ("required: true", quality(nulls("mustBe: 0", "id: c_nulls, dimension: completeness"))),
    ("required: true", quality(nulls("mustBeLessThan: 1"))),
    ("required: true", quality(percent(0))),
    ("required: true", "required: true, " + quality(nulls("mustBe: 0"))),
    ("required: false", "physicalName: c"),
    ("primaryKey: true", "required: true, unique: true"),
    (quality(nulls("mustBeLessThan: 5")), quality(nulls("mustBeLessOrEqualTo: 4"))),
    (quality(percent(1, "severity: warning"), percent(5)), quality(percent(5), percent(1, "severity: warning"))),
    (option("exclusiveMinimum: 0", "integer"), option("minimum: 1", "integer")),
    (option("minimum: 0"), option("minimum: 0.0")),
    (
        option("pattern: '^a'", "string"),
        "logicalType: string, " + quality("metric: invalidValues, arguments: {pattern: '^a'}, mustBe: 0"),
    ),
    (sql("SELECT MAX({property}) FROM {object}"), sql("select  max(c) /* why */ from ${table};")),
    ("tags: [a, b], description: one two", 'description: "one\\n two", tags: [b, a]'),
]
CHANGED = [
    (listed("red, green, blue"), listed("red, green"), "major stricter", "list narrowed: now without blue"),
    (listed("red"), listed("red, green"), "minor looser", "list widened: now with green"),
    (listed("red, blue"), listed("red, green"), "major neutral", "without blue; with green"),
    (listed("red"), listed("Red"), "major neutral", "list changed"),
    ("physicalType: int", "physicalType: bigint", "minor looser", "type widened"),
    ("physicalType: bigint", "physicalType: int", "major stricter", "type narrowed"),
    ("physicalType: int", "physicalType: text", "major neutral", "type changed"),
    ("physicalType: varchar(40)", "physicalType: text", "minor looser", "widened"),
    ("physicalType: text", "physicalType: varchar(40)", "major stricter", "narrowed"),
    ("physicalType: 'numeric(9,2)'", "physicalType: 'numeric(12,2)'", "minor looser", "widened"),
    ("physicalType: 'numeric(9,2)'", "physicalType: 'numeric(9,4)'", "major neutral", "changed"),
    ("physicalType: 'int[]'", "physicalType: 'bigint[]'", "minor looser", "widened"),
    ("physicalType: 'struct<a int>'", "physicalType: 'struct<a text>'", "major neutral", "changed"),
    ("physicalType: timestamp", "physicalType: timestamptz", "major neutral", "changed"),
    ("logicalType: integer", "logicalType: number", "minor looser", "widened"),
    ("logicalType: integer, physicalType: int", "logicalType: string, physicalType: bigint", "major neutral", "string"),
    (option("minimum: 0"), option("minimum: 1"), "major stricter", "range narrowed: ≥ 0 → ≥ 1"),
    (option("minimum: 0"), option("exclusiveMinimum: 0"), "major stricter", "range narrowed"),
    (option("maximum: 9"), option("maximum: 10"), "minor looser", "range widened"),
    (option("minimum: '2020-01-01'", "date"), option("minimum: '2019-12-31'", "date"), "minor looser", "widened"),
    (option("maxLength: 9", "string"), option("maxLength: 8", "string"), "major stricter", "length narrowed"),
    (option("pattern: '^a'", "string"), option("pattern: '^b'", "string"), "major neutral", "pattern changed"),
    (option("multipleOf: 0.1"), option("multipleOf: 0.3"), "major stricter", "narrowed"),
    (option("format: i32", "integer"), option("format: i64", "integer"), "minor looser", "format widened"),
    ("required: true", "required: false", "major looser", "rule removed: never null"),
    ("required: true", quality(percent(1)), "major looser", "zero tolerance given up"),
    (quality(percent(1)), quality(percent(1, "severity: warning")), "major looser", "lowered to a warning"),
    (quality(percent(1, "severity: low")), quality(percent(1)), "patch stricter", "raised to an error"),
    ("unique: false", "unique: true", "minor stricter", "rule added: unique"),
    (quality(percent(5)), quality(percent(1)), "patch stricter", "nulls ≤ 5% → ≤ 1%"),
    (quality(percent(1)), quality(percent(5)), "patch looser", "threshold loosened"),
    (quality(percent(1)), "required: true", "patch stricter", "nulls ≤ 1% → = 0"),
    (quality(percent(1)), quality(nulls("mustBeLessThan: 50")), "patch neutral", "threshold moved"),
    ("required: true, " + quality(percent(5)), "required: true", "patch neutral", "implied"),
    (quality(percent(1)), quality(nulls("mustBeLessThen: 1")), "major looser", "rule removed"),
    (sql("SELECT 'a'"), sql("SELECT 'A'"), "major neutral", "query changed"),
    (sql("SELECT 1", "mustBeBetween: [1, 9]"), sql("SELECT 1", "mustBeBetween: [2, 9]"), "patch stricter", "tightened"),
    (quality("type: text, description: Old"), quality("type: text, description: New"), "patch neutral", "changed"),
    (quality(percent(1, "description: Old")), quality(percent(1, "description: New")), "patch neutral", "Old to New"),
    ("classification: public", "classification: personal", "patch neutral", "from public to personal"),
    ("physicalName: c1, required: true", "physicalName: c2, required: true", "major neutral", "renamed from c1"),
    ("properties: [{name: zip}, {name: city}]", "properties: [{name: city}]", "major looser", "column removed"),
]


@pytest.mark.parametrize(("old", "new"), SAME)
def test_another_spelling_is_no_change(old, new):
    for one, other in ((old, new), (new, old)):
        diff = studio.compare(with_column(one), with_column(other))
        assert (diff.bump, diff.changes) == ("none", [])


@pytest.mark.parametrize(("old", "new", "classed", "words"), CHANGED)
def test_each_change_has_its_class(old, new, classed, words):
    diff = studio.compare(with_column(old), with_column(new))
    assert f"{diff.bump} {diff.changes[0].direction}" == classed
    assert words in diff.changes[0].message
    assert len(diff.changes) == 1 or "mustBeLessThen" in new


def level(value, unit):
    return with_column("", f"slaProperties: [{{property: latency, value: {value}, unit: {unit}, element: t.c}}]")


def test_freshness_compares_as_time_and_half_a_day_is_not_zero_tolerance():
    assert studio.compare(level(24, "h"), level(1, "d")).bump == "none"
    (change,) = studio.compare(level(0.5, "d"), level(2, "d")).changes
    assert (change.table, change.column, change.bump, change.direction) == ("t", "c", "patch", "looser")


def test_the_rules_of_what_came_or_went_are_part_of_that_change():
    old = contract("schema: [{name: a, properties: [{name: x, required: true}]}, {name: b, properties: [{name: y}]}]")
    new = contract("schema: [{name: c, properties: [{name: y}]}, {name: a, properties: [{name: z, unique: true}]}]")
    assert [(c.bump, str(c)) for c in studio.compare(old, new).changes] == [
        ("major", "b: table removed"),
        ("major", "a.x: column removed"),
        ("minor", "c: table added"),
        ("minor", "a.z: column added"),
    ]


def with_query(server, query, limit=0):
    rule = json.dumps({"id": "q", "type": "sql", "query": query, "mustBeLessThan": limit})
    return with_column(f"quality: [{rule}]", f"servers: [{{server: s, type: {server}}}]")


@pytest.mark.parametrize(
    ("server", "query"),
    [
        ("postgres", "SELECT COUNT(*) FROM {object} WHERE c = $tag$X$tag$"),
        ("postgres", r"SELECT COUNT(*) FROM {object} WHERE b <> E'it\'s' AND c = 'X'"),
        ("mysql", r"SELECT COUNT(*) FROM {object} WHERE b <> 'it\'s' AND c = 'X'"),
        ("mysql", "SELECT COUNT(*) # it's bad\nFROM {object} WHERE c = 'X'"),
        ("snowflake", "SELECT COUNT(*) // it's bad\nFROM {object} WHERE c = 'X'"),
        ("sqlserver", "SELECT COUNT(*) FROM {object} WHERE [c] = N'X'"),
        ("local", "SELECT COUNT(*) FROM {object} WHERE c > ${X:-1}"),
    ],
)
def test_a_querys_quotes_and_comments_are_read_by_its_own_dialect(server, query):
    old = with_query(server, query)
    (change,) = studio.compare(old, with_query(server, query.replace("X", "x"))).changes
    assert change.bump == "major" and change.message.partition(":")[0] in ("query changed", "other scope")
    assert studio.compare(old, with_query(server, query.replace("SELECT", "select\n") + ";")).changes == []


@pytest.mark.parametrize("server", ["sqlserver", "sqlite"])
def test_a_name_in_brackets_is_the_bare_name(server):
    old, new = (with_query(server, f"SELECT MAX({name}) FROM {{object}}") for name in ("[C]", "c"))
    assert studio.compare(old, new).changes == []


def test_a_query_with_an_open_quote_is_compared_as_text():
    assert studio.compare(with_query("mysql", "SELECT 'X"), with_query("mysql", "SELECT 'x")).bump == "major"


def test_sqlglot_is_not_loaded_while_the_queries_keep_their_text():
    texts = [with_query("mysql", "SELECT 1", limit).text for limit in (5, 6)]
    diff = "studio.compare(*map(studio.Document, sys.argv[1:]))"
    code = f"import sys, studio; print({diff}.bump, 'sqlglot' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, *texts], text=True).split() == ["patch", "False"]


def test_a_password_in_a_server_is_not_shown():
    old, new = (contract(f"servers: [{{server: s, type: postgres, password: {word}}}]") for word in ("hush1", "hush2"))
    assert [str(change) for change in studio.compare(old, new).changes] == ["contract: `servers` changed"]


def shuffled(value, chance):
    if isinstance(value, dict):
        keys = chance.sample(list(value), len(value))
        return {
            key: value[key]
            if key in ("from", "to", "implementation") or key.endswith("Between")
            else shuffled(value[key], chance)
            for key in keys
        }
    return [shuffled(item, chance) for item in chance.sample(value, len(value))] if isinstance(value, list) else value


def test_order_is_no_change_in_the_standards_examples(public_data):
    for path in sorted((public_data / "odcs-examples").glob("*.yaml")):
        document = studio.load(path)
        data = shuffled(document.data, random.Random(1)) | {"servers": document.get(("servers",))}
        assert studio.compare(document, Document.from_data(data)).changes == [], path


@pytest.mark.parametrize(
    ("old", "bump", "called_for", "enough", "too_low"),
    [
        ("1.2.3", "patch", "1.2.4", ["1.2.4", "1.3.0", "2.0.0"], ["1.2.3", "1.2.2", "soon", None]),
        ("1.9.3", "minor", "1.10.0", ["1.10.0", "1.10.0-rc.1"], ["1.9.4"]),
        ("v1.2", "major", "v2.0.0", ["v2", "2.1.0"], ["v1.99.0"]),
        ("2.0.0-rc.1", "major", "2.0.0", ["2.0.0", "2.0.0-rc.2"], ["2.0.0-rc.1"]),
        ("1.2.3", "none", "1.2.3", ["1.2.3", "1.2.4"], ["1.2.2"]),
        ("spring", "major", None, ["summer"], ["spring"]),
    ],
)
def test_versions(old, bump, called_for, enough, too_low):
    assert next_version(old, Bump(bump)) == called_for
    assert [new for new in enough + too_low if is_high_enough(old, new, Bump(bump))] == enough


def test_a_text_diff_keeps_its_line_numbers():
    old = "".join(f"line {number}\r\n" for number in range(1, 101))
    lines = text_diff(old, old.replace("line 50\r\n", "fifty\r\n"))
    assert lines == [
        "@@ -47,7 +47,7 @@",
        " line 47",
        " line 48",
        " line 49",
        "-line 50",
        "+fifty",
        " line 51",
        " line 52",
        " line 53",
    ]


TOLD = """team: {name: sales, members: [{username: finance, role: consumer}, {username: ops, role: owner}]}
customProperties: [{property: consumers, value: [planning]}, {property: noticePeriod, value: P30D}]
"""


def test_the_command_names_whom_to_tell_and_checks_the_version(cli):
    with_column(listed("red, '<b>|'"), TOLD).save("old.yaml")
    new = with_column(listed("red"), TOLD).save("new.yaml")
    plain = cli("diff", "old.yaml", "new.yaml")
    assert plain.exit_code == 0
    assert "calls for 2.0.0" in plain.stdout
    assert "Tell finance, planning. The notice period is 30 d." in plain.stdout
    checked = cli("diff", "old.yaml", "new.yaml", "--check", "--format", "json")
    assert checked.exit_code == 1
    assert json.loads(checked.stdout)["bump"] == "major"
    assert json.loads(checked.stdout)["changes"][0].keys() >= {"table", "column", "bump", "direction", "message"}
    assert r"without \<b\>\| |" in cli("diff", "old.yaml", "new.yaml", "--format", "markdown").stdout
    new.set(("version",), "2.0.0").save()
    assert cli("diff", "old.yaml", "new.yaml", "--check").exit_code == 0
    reworded = studio.compare("old.yaml", studio.load("old.yaml").set(("domain",), "sales"))
    assert (reworded.bump, reworded.consumers) == ("patch", [])


@pytest.mark.parametrize(
    ("text", "words"), [("a: [", "line"), ("", "not a data contract"), ("models: [{name: a}]", "dbt")]
)
def test_a_file_that_is_no_contract_is_refused(cli, text, words):
    with_column("").save("old.yaml")
    Document(text).save("new.yaml")
    result = cli("diff", "old.yaml", "new.yaml", "--check")
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_with_a_database_a_stricter_rule_that_fails_is_major(duck, cli):
    duck.run("CREATE TABLE t AS SELECT CASE WHEN i >= 3 THEN i END AS c, NULL::int AS d FROM range(100) AS n(i)")
    old = with_column(quality(percent(5)))
    assert studio.compare(old, with_column(quality(percent(4))), duck.url).bump == "patch"
    assert (
        studio.compare(old, with_column(quality(percent(5), percent(1, "severity: warning"))), duck.url).bump == "minor"
    )
    (change,) = studio.compare(old, with_column(quality(percent(1))), duck.url).changes
    assert change.bump == "major"
    assert "3 of 100 rows are null" in change.message
    for name, bump in (("d", "major"), ("not_built_yet", "minor")):
        wider = old.append(("schema", 0, "properties"), {"name": name, "required": True})
        assert studio.compare(old, wider, duck.url).bump == bump
    old.save("old.yaml")
    with_column(quality(percent(5), "type: sql, query: 'SELECT nothing FROM {object}', mustBe: 0")).save("new.yaml")
    result = cli("diff", "old.yaml", "new.yaml", "--db", duck.url)
    assert (result.exit_code, "could not be tried" in result.stdout) == (2, True)


def kits(column, query):
    columns = f"[{{name: id}}, {{name: {column}, physicalType: date}}, {{name: size}}]"
    return contract(f"schema: [{{name: kits, properties: {columns}, quality: [{{query: '{query}', mustBe: 0}}]}}]")


def test_a_renamed_column_is_one_change_and_a_tables_own_name_in_a_query_is_none():
    old = kits("sent", "select count(*) from {object} where sent is null")

    def changes(*new):
        return [str(change) for change in studio.compare(old, kits(*new)).changes]

    assert changes("sent", "SELECT COUNT(*) FROM kits WHERE sent IS NULL;") == []
    assert changes("Left", 'select count(*) from {object} where "Left" is null') == [
        "kits.Left: column renamed from sent"
    ]
    assert changes("sent", "select count(*) from others where sent is null") != []
    assert len(changes("gone", "select count(*) from {object} where id is null")) > 1
