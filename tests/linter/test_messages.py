"""One mistake gives one problem, on the line marked `#!`, in plain words."""

import pytest

from studio.document import Document
from studio.linter.run import lint
from tests.linter.places import at_root, in_column, in_rule, in_server, in_table, marked_line

ERRORS = [
    # Keys
    (in_column("requird: true #!"), "unknown-key", "`requird` is not a column setting. Did you mean `required`?"),
    (in_column("primary_key: true #!"), "unknown-key", "Did you mean `primaryKey`?"),
    (in_column("colour: red #!"), "unknown-key", "Your own keys go in `customProperties`"),
    (in_column("logicalTyp: string #!\nlogicalTypeOptions: {minLength: 1}", None), "unknown-key", "`logicalType`?"),
    (in_column("items: {logicalType: string} #!"), "unknown-key", "not a setting of an integer column"),
    (in_rule("metric: rowCount\nmustBeGreaterThen: 50 #!"), "unknown-key", "Did you mean `mustBeGreaterThan`?"),
    (in_rule("rule: rowCount\nmustBeGreaterThen: 50 #!", "v3.0.2"), "unknown-key", "`mustBeGreaterThan`?"),
    (in_rule("metrik: nullValues #!\nmustBe: 0"), "unknown-key", "Did you mean `metric`?"),
    (in_rule("tpe: sql #!\nquery: SELECT 1\nmustBe: 0", "v3.0.2"), "unknown-key", "Did you mean `type`?"),
    (in_rule("mustBe: 0 #!"), "missing-key", "does not say what to measure"),
    (in_rule("metric: nullValues #!"), "missing-key", "no threshold"),
    (in_rule("metric: nullValues\nmustBe: 0\nmustBeLessThan: 2 #!"), "unknown-key", "one threshold"),
    (in_rule("query: SELECT 1 #!\nmustBe: 0"), "missing-key", "needs `type: sql`"),
    (in_rule("rule: nullCheck #!"), "old-spelling", "`metric` in place of `rule`"),
    (in_server("type: postgres #!\nhost: h"), "missing-key", "postgres server needs `port`, `database` and `schema`"),
    (in_server("type: duckdb\ndatabse: a.duckdb #!"), "unknown-key", "Did you mean `database`?"),
    (in_server("host: h #!\nport: 1"), "missing-key", "needs a `type`"),
    (in_table("properties:\n  - name: a #!", "v3.2.0"), "missing-key", "needs a `logicalType`"),
    (in_table("properties:\n  - name: a #!\n    logicalTypeOptions: {minimum: 1}"), "missing-key", "`logicalType`"),
    # Places
    (at_root("quality: #!\n  - {metric: rowCount, mustBe: 1}"), "misplaced", "belongs under a table or a column"),
    (in_column("minimum: 0 #!"), "misplaced", "belongs under `logicalTypeOptions`"),
    (in_column("logicalTypeOptions:\n  unique: true #!"), "misplaced", "indented too far"),
    (in_table("required: true #!"), "misplaced", "belongs under a column"),
    (in_column("relationships:\n  - to: a.b\n    from: t.c #!"), "misplaced", "has no `from`"),
    # Values
    (in_column("logicalType: strng #!\nlogicalTypeOptions: {minLength: 1}", None), "wrong-value", "`string`?"),
    (in_server("type: postgress #!\nhost: h"), "wrong-value", "Did you mean `postgres`?"),
    (in_column("required: yes #!"), "wrong-type", "must be true or false"),
    (in_column("description: #!"), "wrong-type", "`description` is empty"),
    (in_column("businessName: 1.10 #!"), "wrong-type", "YAML reads `1.10` as a number"),
    (in_column("id: two words #!"), "wrong-value", "only letters, digits"),
    (in_column("relationships:\n  - to: customers #!"), "wrong-value", "a table and a column"),
    (in_column("logicalTypeOptions:\n  multipleOf: 0 #!"), "wrong-value", "must be more than 0"),
    (in_rule("metric: rowCount\nmustBeBetween: [1] #!"), "wrong-value", "at least 2 items"),
    (in_rule("metric: rowCount\nmustBeLessThan: .nan #!"), "wrong-type", "must be a number"),
    (in_column("logicalTypeOptions:\n  minLength: 1 #!"), "option-type", "does not fit an integer column"),
    (in_column("logicalTypeOptions: {minimum: 1} #!", "boolean"), "option-type", "boolean column"),
    # Versions
    (in_column("enum: [{value: 1}] #!"), "needs-upgrade", "`enum` needs ODCS v3.2.0, and this contract is v3.1.0"),
    (in_rule("metric: nullValues #!\nmustBe: 0", "v3.0.2"), "needs-upgrade", "`metric` needs ODCS v3.1.0"),
    (at_root("", "3.1.0 #!"), "api-version", "Did you mean `v3.1.0`?"),
    (at_root("uuid: a\ndataset: []", "v2.2.2 #!"), "api-version", "knows ODCS v3.0.0 to v3.2.0"),
    # Meaning
    (in_column("logicalTypeOptions:\n  minimum: 9 #!\n  maximum: 1"), "contradiction", "`minimum: 9` and `maximum: 1`"),
    (in_column("logicalTypeOptions:\n  exclusiveMinimum: 1 #!\n  maximum: 1"), "contradiction", "No value"),
    (in_column("logicalTypeOptions:\n  minLength: 9 #!\n  maxLength: 1", "string"), "contradiction", "No value"),
    (in_column("logicalTypeOptions:\n  minimum: 2026-02-01 #!\n  maximum: 2026-01-01", "date"), "contradiction", "No"),
    (in_column("logicalTypeOptions:\n  minimum: last week #!", "date"), "wrong-value", "not a date"),
    (in_column("logicalTypeOptions:\n  defaultTimezone: Mars #!", "timestamp"), "wrong-value", "not a time zone"),
    (in_table("properties:\n  - name: a\n  - name: a #!"), "duplicate", "The column `a` is already on line"),
    (in_table("properties:\n  - name: a\n  - {name: b, physicalName: a} #!"), "duplicate", "The column `a`"),
    (in_table("properties:\n  - {name: a, id: x}\n  - {name: b, id: x} #!"), "duplicate", "The column id `x`"),
    (in_table("quality:\n  - {id: r, type: text}\n  - {id: r, type: text} #!"), "duplicate", "The rule id `r`"),
    (at_root("schema:\n  - name: t\n  - name: t #!"), "duplicate", "The table `t`"),
    (in_column("required: true\nrequired: false #!"), "duplicate-key", "only the last one counts"),
    (in_column("logicalTypeOptions:\n  pattern: '[a-' #!", "string"), "broken-pattern", "pattern"),
    (in_rule("metric: invalidValues\nmustBe: 0\narguments:\n  pattern: (a #!"), "broken-pattern", "pattern"),
    (in_rule("metric: nullValues\nunit: percent\nmustBeLessThan: 500 #!"), "threshold", "between 0 and 100"),
    (in_rule("metric: nullValues\nmustBeLessThan: 0 #!"), "threshold", "always fails"),
    (in_rule("type: sql\nquery: SELECT COUNT( FROM {object} #!\nmustBe: 0"), "broken-sql", "does not parse"),
    (in_rule("type: sql\nquery: DELETE FROM {object} #!\nmustBe: 0"), "broken-sql", ""),
    (in_rule("metric: invalidValues #!\nmustBe: 0"), "broken-rule", "`arguments.validValues`"),
    (in_rule("metric: nullValues\nmustBe: '0' #!"), "broken-rule", "needs a number"),
    (
        in_table("quality:\n  - {metric: rowCount, mustBeGreaterThan: 9}\n  - {metric: rowCount, mustBe: 9} #!"),
        "contradiction",
        "No data can meet both",
    ),
    (
        in_column("required: true\nquality:\n  - {metric: nullValues, unit: percent, mustBeGreaterThan: 5} #!"),
        "contradiction",
        "No data can meet both",
    ),
    (
        in_rule("metric: invalidValues\nmustBe: 0\narguments: {validValues: [1]}")
        + "          - {metric: invalidValues, mustBe: 0, arguments: {validValues: [2]}} #!\n",
        "contradiction",
        "shares no value",
    ),
    (in_column("relationships:\n  - to: parcels.wieght #!"), "unknown-reference", "Did you mean `weight`?"),
    (
        in_rule("metric: duplicateValues\nmustBe: 0\narguments:\n  properties: [weight, day] #!"),
        "unknown-reference",
        "no column `day`",
    ),
    (
        in_column("") + "slaProperties:\n  - {property: latency, value: 1, unit: d, element: parcls.weight} #!\n",
        "broken-rule",
        "Did you mean `parcels`?",
    ),
    (
        in_table("propertes: [{name: a}] #!") + "slaProperties: [{property: latency, value: 1d, element: parcels.a}]\n",
        "unknown-key",
        "Did you mean `properties`?",
    ),
    (
        at_root("schema:\n  - nme: t #!\nslaProperties: [{property: latency, value: 1d, element: t.a}]"),
        "unknown-key",
        "Did you mean `name`?",
    ),
    (
        in_table("properties:\n  - {name: a, logicalType: integer, logicalTypeOptions: &o {minimm: 1}} #!\n")
        + "      - {name: b, logicalType: integer, logicalTypeOptions: *o}\n",
        "unknown-key",
        "Did you mean `minimum`?",
    ),
]
WARNINGS = [
    (at_root("description:\n  purpse: Stock #!"), "unknown-key", "Did you mean `purpose`?"),
    (in_rule("rule: nullCheck\nseverty: warning #!", "v3.0.2"), "unknown-key", "Did you mean `severity`?"),
    (in_rule("rule: acmeCheck #!", "v3.0.2"), "broken-rule", "not a metric"),
    (in_rule("metric: nullValues\nmustBe: 0\nseverity: warnig #!"), "wrong-value", "Did you mean `warning`?"),
    (at_root("slaProperties:\n  - {property: latncy, value: 1d} #!"), "wrong-value", "so it is not checked"),
    (at_root("slaProperties:\n  - {property: latency, value: 1d} #!"), "broken-rule", "needs an `element`"),
    (at_root("team:\n  - {username: sales, dateIn: 9 March} #!"), "wrong-value", "like `2026-01-31`"),
    (in_column("logicalType: integer #!\nphysicalType: varchar(9)", None), "type-mismatch", "`varchar(9)`"),
]
SOUND = [
    in_column("logicalTypeOptions: {format: yyyy-MM-dd}", "date"),
    in_column("logicalTypeOptions: {minimum: 1, maximum: 1}"),
    in_column("primaryKey: true\nrequired: false"),
    in_column("relationships: [{to: only_in_the_database.id}]"),
    in_column("", None),
    in_rule("type: sql\nquery: SELECT COUNT(*) FROM {object} WHERE {property} > ${LIMIT};\nmustBe: 0"),
    in_rule("rule: nullCheck\nacmeQueue: nightly", "v3.0.2"),
    in_table("quality:\n  - {metric: rowCount, mustBeGreaterOrEqualTo: 9}\n  - {metric: rowCount, mustBe: 9}"),
    at_root("team:\n  - {username: sales, dateIn: 2025-03-09}"),
    in_server("type: api\nlocation: https://reader:${SECRET}@example.test:8443/a@b"),
    in_server("type: azure\nformat: parquet\nlocation: abfss://box@store.example.test/a"),
]


@pytest.mark.parametrize(
    ("text", "level", "code", "words"),
    [(text, level, *rest) for level, rows in (("error", ERRORS), ("warning", WARNINGS)) for text, *rest in rows],
    ids=lambda value: value.split("#!")[0].splitlines()[-1].strip() if "\n" in value else "",
)
def test_one_mistake_gives_one_problem(text, level, code, words):
    problems = lint(Document(text))
    assert [(each.line, each.level, each.code) for each in problems] == [(marked_line(text), level, code)], problems
    assert words in problems[0].message


@pytest.mark.parametrize("text", SOUND, ids=lambda text: text.splitlines()[-1].strip())
def test_what_is_sound_has_no_problem(text):
    assert lint(Document(text)) == []


def test_a_key_is_blamed_at_its_column_and_a_value_at_its_own():
    text = in_column("requird: true\nunique: maybe")
    lines = text.splitlines()
    assert [lines[each.line - 1][each.column - 1 :] for each in lint(Document(text))] == ["requird: true", "maybe"]


def test_unrelated_mistakes_are_all_reported():
    text = in_column("requird: true\nlogicalTypeOptions: {minimum: 2, maximum: 1}\nrelationships: [{to: parcels.x}]")
    assert [each.code for each in lint(Document(text))] == ["unknown-key", "contradiction", "unknown-reference"]


@pytest.mark.parametrize("version", ["v3.0.2", "v3.1.0"])
@pytest.mark.parametrize(
    "server",
    [
        "type: duckdb\ndatabase: a\npassword: hunter2 #!",
        "type: sftp\nlocation: ftp://me:hunter2@example.test/a #!",
        "type: kafka\nhost: me:hunter2@example.test #!",
        "type: custom\nlocation: Server=a;Pwd=hunter2; #!",
        "type: custom\ncustomProperties:\n  - {property: aws_secret_access_key, value: hunter2} #!",
    ],
)
def test_a_password_is_found_and_never_repeated(server, version):
    text = in_server(server, version)
    [problem] = lint(Document(text))
    assert (problem.line, problem.level, problem.code) == (marked_line(text), "error", "password")
    assert "hunter2" not in repr(problem)
