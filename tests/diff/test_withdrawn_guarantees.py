"""Changes that look small in the text and break a promise."""

import pytest

import studio
from tests.diff.test_changes import level, listed, nulls, option, percent, quality, sql, with_column
from tests.support.contracts import contract

COUNT = "SELECT COUNT(*) FROM {object} WHERE c < 0"
SHARE = "SELECT 100.0 * SUM(CASE WHEN c < 0 THEN 1 END) / COUNT(*) FROM {object}"
GROWTH = "SELECT 100.0 * (SELECT COUNT(*) FROM later) / COUNT(*) FROM {object}"


def rows(*thresholds):
    return quality(*(f"metric: rowCount, {each}" for each in thresholds))


def typed(physical, options, logical="integer"):
    return f"physicalType: {physical}, {option(options, logical)}"


def at_most(query, limit):
    return sql(query, f"mustBeLessOrEqualTo: {limit}, unit: percent")


def duplicates(threshold):
    return quality(f"metric: duplicateValues, {threshold}, unit: percent")


WITHDRAWN = [
    (quality(percent(1)), quality(percent(100))),
    (quality(percent(1)), quality(percent(250))),
    (quality(percent(1, "severity: warning")), quality(percent(100, "severity: warning"))),
    (quality(percent(1)), quality(percent(100), percent(1, "severity: warning"))),
    (quality(nulls("mustBeLessThan: 9")), quality(percent(100))),
    (quality(percent(1)), quality(nulls("mustBeGreaterOrEqualTo: 0"))),
    (quality(percent(1)), quality(nulls("mustBeGreaterOrEqualTo: 1, unit: percent"))),
    (quality(percent(1)), quality(nulls("mustBeBetween: [0, 100], unit: percent"))),
    (quality(percent(1)), quality(nulls("mustNotBe: -1"))),
    (quality(percent(1)), quality(nulls("mustBeLessThan: .inf"))),
    (duplicates("mustBeLessThan: 1"), duplicates("mustBeLessThan: 100")),
    (rows("mustBeGreaterThan: 0"), rows("mustBeGreaterOrEqualTo: 0")),
    (rows("mustBeGreaterThan: 10"), rows("mustBeLessThan: 1000000")),
    (rows("mustBeBetween: [10, 20]"), rows("mustBeBetween: [0, 20]")),
    (rows("mustBeBetween: [10, 20]"), rows("mustBeGreaterOrEqualTo: 10")),
    (rows("mustNotBe: 7"), rows("mustNotBe: 7.5")),
    (sql(COUNT, "mustBeLessThan: 5"), sql(COUNT, "mustBeGreaterOrEqualTo: 0")),
    (at_most(SHARE, 2), at_most(SHARE, 100)),
    (option("minLength: 3", "string"), option("minLength: 0", "string")),
    (option("minItems: 1", "array"), option("minItems: 0", "array")),
    (option("maximum: 9"), option("maximum: .inf")),
    (option("maximum: '2030-01-01'", "date"), option("maximum: '9999-12-31'", "date")),
    (typed("smallint", "maximum: 9"), typed("smallint", "maximum: 32767")),
    (typed("smallint", "format: i8"), typed("smallint", "format: i32")),
    (typed("varchar(9)", "maxLength: 3", "string"), typed("varchar(9)", "maxLength: 9", "string")),
    (option("multipleOf: 5", "integer"), option("multipleOf: 1", "integer")),
    ("logicalType: boolean, " + listed("true"), "logicalType: boolean, " + listed("true, false")),
    *(
        (option("pattern: '^a'", "string"), option(f"pattern: '{pattern}'", "string"))
        for pattern in (".*", "^.*$", r"^[\s\S]*$", "^a|", "^(.*)$", "^x?", "")
    ),
]
MAJOR = [
    (option("dimensions: 3", "vector"), option("dimensions: 4", "vector")),
    (option("dimensions: 4", "vector"), option("dimensions: 3", "vector")),
    (option("elementType: float32", "vector"), option("elementType: int8", "vector")),
    (option("embeddingModel: small", "vector"), option("embeddingModel: large", "vector")),
    (option("format: iban", "string"), option("format: isin", "string")),
    (option("required: [a, b]", "object"), option("required: [a]", "object")),
    ("physicalType: 'float[3]'", "physicalType: 'float[4]'"),
    ("physicalType: 'map<string, int>'", "physicalType: 'map<int, int>'"),
    ("physicalType: 'geometry(point, 4326)'", "physicalType: 'geometry(polygon, 4326)'"),
    (sql("SELECT a", "mustBe: true"), sql("SELECT a", "mustBe: false")),
    ("semanticType: column", "semanticType: measure"),
]
SMALLER = [
    (quality(percent(1)), quality(nulls("mustBeLessThan: 100, unit: percent")), "patch"),
    (quality(percent(100)), quality(percent(1)), "patch"),
    ("required: true, " + quality(percent(1)), "required: true, " + quality(percent(100)), "patch"),
    (rows("mustBeGreaterThan: 100"), rows("mustBeGreaterThan: 0"), "patch"),
    (rows("mustBeBetween: [10, 20]"), rows("mustBeGreaterOrEqualTo: 10", "mustBeLessOrEqualTo: 20"), "minor"),
    (at_most(GROWTH, 20), at_most(GROWTH, 150), "patch"),
    (typed("varchar(5)", "maxLength: 5", "string"), typed("varchar(9)", "maxLength: 9", "string"), "minor"),
    ("physicalType: 'float[3]'", "physicalType: 'float[]'", "minor"),
    ("physicalType: 'map<string, int>'", "physicalType: 'MAP<STRING, BIGINT>'", "minor"),
]


@pytest.mark.parametrize(("old", "new"), WITHDRAWN)
def test_a_limit_that_can_no_longer_fail_is_withdrawn(old, new):
    change = studio.compare(with_column(old), with_column(new)).changes[0]
    assert (change.bump, change.direction) == ("major", "looser")


@pytest.mark.parametrize("pattern", ["^$", "^a*$", ".+", "^.{0,9}$", "(?!a)$^", r"^\S*$", "("])
def test_a_pattern_that_refuses_something_is_only_changed(pattern):
    old, new = (with_column(option(f"pattern: '{each}'", "string")) for each in ("^a", pattern))
    assert studio.compare(old, new).changes[0].message.startswith("pattern changed")


@pytest.mark.parametrize(("old", "new"), MAJOR)
def test_values_of_another_kind_are_major(old, new):
    assert studio.compare(with_column(old), with_column(new)).bump == "major"


@pytest.mark.parametrize(("old", "new", "bump"), SMALLER)
def test_a_limit_that_can_still_fail_has_only_moved(old, new, bump):
    assert studio.compare(with_column(old), with_column(new)).bump == bump


def test_a_freshness_older_than_any_feed():
    assert [studio.compare(level(1, "d"), level(years, "y")).bump for years in (1, 100)] == ["patch", "major"]


def test_another_schema_or_id_is_a_rename():
    old = contract("servers: [{server: main, type: postgres, host: a, schema: sales}]")
    edits = [(("servers", 0, "schema"), "shop"), (("id",), "other"), (("servers", 0, "host"), "b")]
    assert [studio.compare(old, old.set(*edit)).bump for edit in edits] == ["major", "major", "patch"]


def test_check_refuses_a_patch_version(cli):
    with_column(quality(percent(1))).save("old.yaml")
    with_column(quality(percent(100))).set(("version",), "1.0.1").save("new.yaml")
    result = cli("diff", "old.yaml", "new.yaml", "--check")
    assert result.exit_code == 1
    assert "guarantee withdrawn, it can no longer fail: nulls ≤ 1% → nulls ≤ 100%" in result.stdout
