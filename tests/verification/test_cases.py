"""Small inputs that contract tools are known to get wrong: silent passes, types, names and isolation."""

import json

import pytest

import studio
from tests.support.contracts import outcomes
from tests.support.measuring import by_id, document, fill, sql_rule


def test_rules_that_cannot_run_here_are_skipped_with_reasons(db, check):
    fill(db, "a int", [])
    report = check("""
        quality:
          - {id: words, type: text, description: Looks right.}
          - {id: theirs, type: custom, engine: acme, implementation: run it}
          - {id: ours, type: sql, query: "SELECT COUNT(*) FROM {object}", mustBe: 0}
        """)
    assert outcomes(report) == {"words": "skipped", "theirs": "skipped", "ours": "pass", "t.hasRows": "warn"}
    assert "acme" in by_id(report)["theirs"].message


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("quality: [{metric: rowCount, mustBeGreaterThen: 50}]", ["mustBeGreaterThen", "mustBeGreaterThan"]),
        ("quality: [{metric: invalidValues, mustBe: 0}]", ["validValues", "pattern"]),
        ("quality: [{mustBe: 0}]", ["what to measure"]),
        ("relationships: [customers.id]", ["to: customers.id"]),
        ("logicalType: string, logicalTypeOptions: {format: emial}", ["`email`"]),
        ("logicalType: string, logicalTypeOptions: {maxLenght: 1}", ["`maxLength`"]),
        ("logicalType: string, logicalTypeOptions: {minimum: 1}", ["cannot apply"]),
        ("primaryKey: 'yes'", ["true or false"]),
    ],
)
def test_a_miswritten_rule_is_an_error(db, check, rule, words):
    fill(db, "a text", [["x"]])
    report = check(f"properties: [{{name: id}}, {{name: a, {rule}}}]")
    (error,) = report.errors
    assert all(word in error.message for word in words) and report.exit_status == 2


def test_two_rules_of_one_kind_are_two_results(db, check):
    fill(db, "a text, b int", [[letter, None if i < 3 else i] for i, letter in enumerate("aaabbc" + "d" * 94)])
    report = check("""
        quality:
          - {id: first, metric: duplicateValues, arguments: {properties: [a]}, mustBe: 0}
          - {id: second, metric: duplicateValues, arguments: {properties: [id, a]}, mustBe: 0}
        """)
    assert (outcomes(report), report.exit_status) == ({"first": "fail", "second": "pass"}, 1)
    assert by_id(report)["first"].value == 96
    report = check("""
        properties:
          - {name: id}
          - {name: a}
          - name: b
            quality:
              - {id: soft, metric: nullValues, unit: percent, mustBeLessThan: 1, severity: warning}
              - {id: hard, metric: nullValues, unit: percent, mustBeLessThan: 5, severity: error}
        """)
    assert (outcomes(report), report.exit_status) == ({"soft": "warn", "hard": "pass"}, 0)


def test_the_key_of_a_view(db, check):
    db.run("CREATE VIEW t AS SELECT * FROM (VALUES (1, 5), (1, 6), (1, 6), (NULL, 7)) AS v(shop, day)")
    report = check("properties: [{name: shop, primaryKey: true}, {name: day, primaryKey: true}]")
    assert [(result.kind, result.value) for result in report.failures] == [("nulls", 1), ("duplicates", 1)]


def test_options_service_levels_and_nested_rules_really_run(db, check):
    db.run("""CREATE TABLE t AS SELECT 7 AS n, 'x' AS email, now() - INTERVAL '261.6 hours' AS seen,
        CAST('{}' AS json) AS address, '31/02/2024' AS day""")
    report = check(
        """
        properties:
          - {name: n, logicalType: integer, logicalTypeOptions: {multipleOf: 5}}
          - {name: email, logicalType: string, logicalTypeOptions: {format: email}}
          - {name: seen, logicalType: timestamp, logicalTypeOptions: {format: "yyyy-MM-dd HH:mm"}}
          - {name: address, logicalType: object, properties: [{name: zip, required: true}]}
          - {name: day, logicalType: date, logicalTypeOptions: {format: dd/MM/yyyy, minimum: "2020-01-01"}}
        """,
        head="""
        slaProperties:
          - {id: fresh, property: latency, value: 10, unit: d, element: t.seen}
          - {id: iso, property: freshness, value: P11D, element: public.t.seen}
          - {id: kept, property: retention, value: 24h, element: seen}
          - {id: misspelt, property: latency, value: 10, unit: d, element: tt.seen}
          - {id: unclear, property: latency, value: 10, unit: m, element: t.seen}
          - {id: nowhere, property: latency, value: 10, unit: d}
          - {id: uptime, property: availability, value: 99, unit: percent}
        """,
    )
    failed = ["t.n.multipleOf", "t.email.format", "t.address.zip.required", "t.day.format", "fresh"]
    assert outcomes(report) == {
        **dict.fromkeys(failed, "fail"),
        **dict.fromkeys(["misspelt", "unclear", "nowhere", "t.day.minimum"], "error"),
        "t.seen.format": "pass",
        "iso": "pass",
        "kept": "warn",
        "uptime": "skipped",
    }


def test_a_house_schema_is_enforced(tmp_path, cli):
    (tmp_path / "house.json").write_text(json.dumps({"properties": {"domain": {"enum": ["sales"]}}}))
    for domain, status in (("sales", 0), ("hr", 1)):
        (tmp_path / "t.odcs.yaml").write_text(document({"name": "t"}, domain=domain).text)
        assert cli("lint", "t.odcs.yaml", "--json-schema", "house.json").exit_code == status


def test_an_empty_table(db, check):
    fill(db, "seen timestamp", [])
    report = check(
        """
        properties:
          - {name: id, required: true}
          - {name: seen, quality: [{id: share, metric: nullValues, unit: percent, mustBeLessThan: 1}]}
        """,
        head="slaProperties: [{id: fresh, property: freshness, value: 1, unit: d, element: t.seen}]\n",
    )
    assert outcomes(report) == {"t.id.required": "pass", "share": "pass", "fresh": "fail", "t.hasRows": "warn"}
    assert by_id(report)["share"].value == 0 and "0 rows" in by_id(report)["share"].message


def test_v3_0_spellings(db, check):
    fill(db, "a int", [[0], [0], [None]])
    report = check(
        """
        properties:
          - {name: id}
          - name: a
            logicalType: integer
            logicalTypeOptions: {minimum: 0, exclusiveMinimum: true}
            quality: [{rule: duplicateCount, mustBe: 0}, {rule: nullCheck}, {rule: validValues, validValues: [1]}]
        """,
        "v3.0.2",
    )
    assert [result.value for result in report.failures] == [2, 1, 1, 2]


def test_types(db, check):
    db.run("""CREATE TYPE mood AS ENUM ('calm');
        CREATE TABLE t (a varchar(40), b numeric(8,2), c timestamp with time zone, d int, e mood, f int, extra int);
        INSERT INTO t (e) VALUES ('calm')""")
    report = check("""
        properties:
          - {name: a, physicalType: varchar}
          - {name: b, physicalType: DECIMAL}
          - {name: c, physicalType: timestamptz}
          - {name: d, physicalType: integer, logicalType: string}
          - name: e
            physicalType: mood
            quality: [{id: listed, metric: invalidValues, arguments: {validValues: [calm, cross]}, mustBe: 0}]
          - {name: f, physicalType: intger}
        """)
    assert outcomes(report) == {"t.schema": "warn", "t.d.type": "fail", "t.f.type": "fail", "listed": "pass"}


def test_a_draft_of_unusual_types_passes(db):
    own = (
        "CREATE DOMAIN code AS varchar(3) CHECK (VALUE <> '')"
        if db.engine == "postgres"
        else "CREATE TYPE code AS text"
    )
    db.run(f"""CREATE TYPE mood AS ENUM ('calm', 'cross'); {own};
        CREATE TABLE t (a timestamp(3), b int8, c text[], d mood, e code, f uuid, g mood[], h code[]);
        INSERT INTO t VALUES ('2024-01-01', 1, ARRAY['x'], 'calm', 'abc', '123e4567-e89b-12d3-a456-426614174000',
            ARRAY['calm']::mood[], ARRAY['abc']::code[])""")
    report = studio.verify(studio.draft(db.url, ["t"]), db.url)
    assert report.ok and not report.warnings, report


def test_awkward_names_draft_verify_and_show(db):
    names = ["unit price", "order", "qty [kg]", "100%", "a:b", "%s", 'say "{object}"', "it's", "_a"]
    columns = ", ".join('"' + name.replace('"', '""') + '" int NOT NULL' for name in names)
    db.run(f'CREATE TABLE "LineItem" ({columns}); INSERT INTO "LineItem" VALUES ({", ".join("1" * len(names))})')
    draft = studio.draft(db.url, ["LineItem"])
    assert studio.verify(draft, db.url).ok
    db.run(f'DROP TABLE "LineItem"; CREATE TABLE "LineItem" ({columns.replace(" NOT NULL", "")})')
    db.run('INSERT INTO "LineItem" DEFAULT VALUES')
    shown = str(studio.verify(draft, db.url))
    assert all(f"LineItem.{name}  never null" in shown for name in names), shown


def test_the_physical_name_wins(db):
    db.run("CREATE TABLE parcel_v2 AS SELECT now() AS seen_at; CREATE TABLE parcels AS SELECT 1 AS other")
    seen = {"name": "seen", "physicalName": "SEEN_AT", "required": True, "relationships": [{"to": "Parcels.seen"}]}
    rules = [sql_rule("own", "SELECT COUNT(*) FROM {object} WHERE seen_at IS NULL")]
    table = {"name": "Parcels", "physicalName": "parcel_v2", "properties": [seen], "quality": rules}
    fresh = [{"property": "latency", "value": 1, "unit": "h", "element": "Parcels.seen"}]
    report = studio.verify(document(table, slaProperties=fresh), db.url)
    assert report.ok and [("parcel_v2" in r.measurement.sql) for r in report.results if r.kind != "type"] == [True] * 4


def test_an_exact_name_comes_first_and_an_ambiguous_one_matches_nothing(postgres):
    postgres.run('CREATE TABLE "Ab" AS SELECT 1 AS id; CREATE TABLE ab (id int)')
    rows = [{"metric": "rowCount", "mustBe": 1}]
    report = studio.verify(document(*({"name": name, "quality": rows} for name in ("Ab", "ab", "AB"))), postgres.url)
    assert {r.table: r.value for r in report.results if r.kind == "rowCount"} == {"Ab": 1, "ab": 0, "AB": None}
    folded = {"name": "Ab", "quality": [sql_rule("other", "SELECT COUNT(*) FROM Ab")]}
    assert studio.verify(document(folded), postgres.url).ok


def test_text_is_exact_whatever_the_collation_except_in_a_relationship(db):
    loose = "NOCASE"
    if db.engine == "postgres":
        db.run("CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    fill(db, f"s text COLLATE {loose}", [["a"], ["A"], ["a "]])
    fill(db, f"s text COLLATE {loose}", [["a"]], "parent")
    listed = [{"metric": "invalidValues", "arguments": {"validValues": ["a"]}, "mustBe": 2}]
    column = {"name": "s", "unique": True, "quality": listed, "relationships": [{"to": "parent.s"}]}
    column |= {"logicalType": "string", "logicalTypeOptions": {"pattern": "^a"}}
    report = studio.verify(document({"name": "t", "properties": [{"name": "id"}, column]}), db.url)
    assert [result.value for result in report.results if result.kind != "type"] == [0, 1, 1, 2]


def test_lists_and_bounds_follow_the_columns_type(db, check):
    key = "123e4567-e89b-12d3-a456-426614174000"
    rows = [[key, "09:00", "09:00:00+02", "2024-01-01"], [key[:-1] + "1", "18:00", "18:00:00+02", "2024-01-02"]]
    fill(db, "u uuid, at_time time, zoned timetz, day date", rows)
    report = check(
        f"""
        properties:
          - {{name: id}}
          - {{name: u, enum: [{{value: {key.upper()}}}, {{value: nonsense}}]}}
          - {{name: at_time, logicalType: time, logicalTypeOptions: {{maximum: "17:00:00"}}}}
          - {{name: zoned, logicalType: time, logicalTypeOptions: {{exclusiveMinimum: "08:00:00+01:00"}}}}
          - {{name: day, enum: [{{value: 2024-01-01}}, {{value: never}}]}}
        """,
        "v3.2.0",
    )
    assert [result.value for result in report.failures] == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("spoilt", "expected"),
    [
        ("{name: gone, required: true}", {"t.gone.type": "fail", "t.gone.required": "skipped", "t.schema": "warn"}),
        ("{name: b, logicalType: string, logicalTypeOptions: {pattern: '(a'}}", {"t.b.pattern": "error"}),
        ("{name: b, quality: [{id: x, type: sql, query: 'SELECT SUM(nope) FROM t', mustBe: 0}]}", {"x": "error"}),
        ("{name: b, quality: [{id: x, type: sql, query: 'SELECT SUM(b::int) FROM t', mustBe: 0}]}", {"x": "error"}),
    ],
)
def test_one_rules_error_takes_no_other_with_it(db, check, spoilt, expected):
    fill(db, "a int, b text", [[1, "x"], [2, "y"]])
    report = check(f"""
        properties:
          - {{name: id, required: true, unique: true}}
          - {spoilt}
          - {{name: a, required: true, logicalType: integer, logicalTypeOptions: {{minimum: 1, maximum: 1}}}}
        """)
    sound = dict.fromkeys(["t.id.required", "t.id.unique", "t.a.required", "t.a.minimum"], "pass")
    assert outcomes(report) == {**sound, "t.a.maximum": "fail", **expected}


def test_a_filter_that_selects_no_rule_checks_nothing(db, check):
    fill(db, "a int", [])
    report = check("properties: [{name: id, required: true}]", only="nothing")
    assert "Nothing was checked" in str(report) and report.exit_status == 2
