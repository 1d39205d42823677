from textwrap import dedent, indent

import pytest

import studio
from studio.api.conversions import import_
from studio.contract import Spelling, labels
from studio.contract import measures as m
from tests.formats.samples import EVERY_RULE_SQL, imported_text, reported, rules_in


def on_column(tests, column="code", more=""):
    body = indent(dedent(tests).strip(), " " * 10)
    return f"models:\n  - name: parcels\n    columns:\n      - name: {column}\n        data_tests:\n{body}\n{more}"


def described(imported):
    rules = [rule for rule in rules_in(imported) if not isinstance(rule.measure, m.ColumnType)]
    return sorted(f"{rule.column}: {labels.describe(rule)}{' (warn)' * rule.only_warns}" for rule in rules)


def test_two_tests_are_mapped_and_an_in_house_one_is_kept_and_reported(tmp_path, cli):
    tests = "- not_null\n- relationships: {to: ref('depots'), field: id}\n- in_house: {size: 3}"
    (tmp_path / "schema.yml").write_text(on_column(tests))
    done = cli("import", "schema.yml", "-o", "parcels.odcs.yaml")
    assert done.exit_code == 0
    assert "schema.yml:8: kept as custom: parcels.code: in_house." in done.stderr
    assert "3 checks: 2 carried over, 1 kept as custom." in done.stderr
    assert studio.lint("parcels.odcs.yaml") == []
    assert studio.load("parcels.odcs.yaml").data["schema"][0]["properties"][0] == {
        "name": "code",
        "required": True,
        "relationships": [{"to": "depots.id"}],
        "quality": [{"type": "custom", "engine": "dbt", "implementation": {"in_house": {"size": 3}}}],
    }
    assert cli("import", "schema.yml", "--strict").exit_code == 1
    assert "in_house:\n              arguments:" in cli("export", "parcels.odcs.yaml", "--to", "dbt").stdout


@pytest.mark.parametrize(
    ("test", "rules"),
    [
        ("accepted_values: {values: [a, b]}", ["one of a, b"]),
        ("accepted_values: {arguments: {values: [a, b]}}", ["one of a, b"]),
        ("{test_name: accepted_values, values: [a, b]}", ["one of a, b"]),
        ("accepted_values: {values: [\"'a'\", '2'], quote: false}", ["one of 2, a"]),
        ("not_null: {severity: warn}", ["never null (warn)"]),
        ("not_null: {config: {severity: \"{{ var('level', 'warn') }}\", warn_if: '>3'}}", ["nulls ≤ 3 (warn)"]),
        ("not_null: {config: {error_if: '>=10'}}", ["never null (warn)", "nulls < 10"]),
        ("not_null: {config: {error_if: '>10', warn_if: '>5'}}", ["nulls ≤ 10", "nulls ≤ 5 (warn)"]),
        ("not_null: {config: {error_if: '>0', store_failures: true}}", ["never null"]),
        ("dbt_utils.accepted_range: {min_value: 0, max_value: '9', inclusive: false}", ["< 9", "> 0"]),
        ("dbt_utils.expression_is_true: {expression: '>= 1.5'}", ["≥ 1.5"]),
        ("dbt_utils.not_null_proportion: {at_least: 0.95}", ["nulls ≤ 5%"]),
        ("dbt_utils.recency: {field: code, datepart: day, interval: 2}", ["freshness ≤ 2 d"]),
        ("dbt_expectations.expect_column_values_to_be_in_set: {value_set: [a]}", ["never null", "one of a"]),
        ("dbt_expectations.expect_column_values_to_match_regex: {regex: '^a+$'}", ["matches ^a+$"]),
        ("dbt_expectations.expect_column_value_lengths_to_equal: {value: 2}", ["length ≤ 2", "length ≥ 2"]),
    ],
)
def test_spellings_severities_and_limits(tmp_path, test, rules):
    imported = imported_text(tmp_path, on_column(f"- {test}"))
    assert described(imported) == [f"code: {rule}" for rule in rules]
    assert reported(imported) == ([(6, "changed")] if "match_regex" in test else [])
    assert studio.lint(imported.documents) == []


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        ("not_null: {config: {where: 'day > {{ last_run() }}'}}", "`{{ last_run() }}` cannot be resolved"),
        ("accepted_values: {values: \"{{ var('unset') }}\"}", "cannot be resolved"),
        ("accepted_values: {values: []}", "empty"),
        ("accepted_values: {values: [[a]]}", "plain values"),
        ("accepted_values", "no `values`"),
        ("not_null: {config: {fail_calc: sum(x)}}", "fail_calc"),
        ("not_null: {config: {error_if: '> (select 1)'}}", "plain comparison"),
        ("not_null: {config: {where: 'a = = b'}}", "SQL"),
        ("not_null: {config: {where: \"pg_read_file('x') = ''\"}}", "pg_read_file"),
        ("dbt_utils.not_null_proportion: {at_least: 0.9, group_by_columns: [a]}", "group_by_columns"),
        ("dbt_utils.recency: {field: code, datepart: month, interval: 2}", "calendar"),
        ("dbt_utils.accepted_range: {min_value: 9, max_value: 1}", "9"),
        ("{unique: , not_null: }", "indentation"),
        ("[unique]", "indentation"),
    ],
)
def test_what_cannot_be_carried_exactly_is_kept_as_custom_with_its_line(tmp_path, test, reason):
    imported = imported_text(tmp_path, on_column(f"- {test}"))
    assert reported(imported) == [(6, "kept as custom")]
    assert reason in imported.entries[0].reason
    assert described(imported) == ["code: custom rule for dbt"]
    assert studio.lint(imported.documents) == []


def test_tests_that_need_sql_count_as_dbt_does(db, tmp_path):
    db.run(EVERY_RULE_SQL + '; CREATE VIEW parcels AS SELECT * FROM "Parcel Log"')
    expected = {
        "unique: {error_if: '>1', warn_if: '>1'}": 1,
        "not_null: {where: region = 'south' -- down there}": 2,
        "accepted_values: {values: [AB-1], error_if: '>1', warn_if: '>1'}": 3,
        "dbt_utils.not_accepted_values: {values: [AB-2]}": 3,
        "dbt_utils.not_constant: {}": 4,
        "dbt_utils.at_least_one: {}": 6,
        "dbt_utils.not_empty_string: {}": 0,
        "dbt_utils.equal_rowcount: {compare_model: ref('depots')}": 6,
        "dbt_utils.relationships_where: {to: ref('depots'), field: region, from_condition: id < 3}": 2,
        "dbt_expectations.expect_column_values_to_match_regex: {regex: 'B-', row_condition: id > 1}": 2,
        "dbt_expectations.expect_column_values_to_not_match_regex: {regex: 'b-', flags: i}": 5,
        "dbt_expectations.expect_column_values_to_match_like_pattern: {like_pattern: 'AB%'}": 2,
        "dbt_expectations.expect_column_pair_values_A_to_be_greater_than_B: {column_A: due, column_B: sent}": 1,
    }
    imported = imported_text(tmp_path, on_column("\n".join(f"- {test}" for test in expected)))
    assert reported(imported) == [(15, "changed")]  # a null may fail the regex, by the engine
    results = studio.verify(imported.documents, db.url).results
    assert [result.value for result in results if result.kind == "sql"] == list(expected.values())


def test_constraints_and_types_from_the_database(duck, tmp_path):
    duck.run("CREATE TABLE lines (shop integer, day date, qty decimal(8,2), note text)")
    text = """
    models:
      - name: lines
        config: {contract: {enforced: true}, materialized: incremental, meta: {owner: sales}}
        constraints:
          - {type: primary_key, columns: [day, shop]}
          - {type: foreign_key, columns: [shop, day], to: ref('shifts'), to_columns: [shop, day]}
          - {type: custom, expression: masking policy p}
        data_tests:
          - dbt_utils.unique_combination_of_columns: {combination_of_columns: [shop, note]}
          - unique: {column_name: qty, enabled: false}
        columns:
          - name: shop
            data_type: bigint
            constraints: [{type: foreign_key, expression: '{{ target.schema }}.shops (id)'}]
          - {name: day, description: The day.}
          - {name: qty, constraints: [{type: check, expression: qty > 0}]}
          - {name: gone}
    """
    imported = imported_text(tmp_path, dedent(text), duck.url)
    assert sorted(reported(imported)) == [(3, "note"), (8, "kept as custom"), (10, "changed"), (11, "left out")]
    data = imported.documents[0].data
    assert data["team"] == {"name": "sales"}
    types = [column.get("physicalType") for column in data["schema"][0]["properties"]]
    assert types == ["bigint", "date", "decimal(8,2)", None, "varchar"]
    rules = rules_in(imported)
    assert [r.column for r in rules if r.spelling is Spelling.PRIMARY_KEY and r.measure.kind == "duplicates"] == [
        "day, shop"
    ]
    assert {r.measure.parent for r in rules if r.measure.kind == "relationship"} == {"shops", "shifts"}
    assert studio.lint(imported.documents) == []


def test_a_project_gives_a_contract_for_each_schema(tmp_path, cli):
    files = {
        "dbt_project.yml": "name: shop\nvars: {states: [new, paid]}\nmodels: {shop: {marts: {+materialized: table}}}",
        "models/docs.md": "{% docs state %}\nWhere the order is.\n{% enddocs %}",
        "models/marts/orders.sql": "{{ config(alias='order_facts') }} select 1",
        "models/marts/schema.yml": """
            groups: [{name: money, owner: {name: finance}}]
            models:
              - name: orders
                config: {group: money}
                columns:
                  - name: state
                    description: '{{ doc("state") }}'
                    tests:
                      - accepted_values: {values: "{{ var('states') }}"}
                      - relationships: {to: "source('app', 'events')", field: state}
              - name: users
                latest_version: 2
                columns: [{name: id, tests: [unique]}, {name: fax, tests: [not_null]}]
                versions: [{v: 1}, {v: 2, columns: [{include: all, exclude: [fax]}]}]
            unit_tests: [{name: adds_up, model: orders}]
            """,
        "models/sources.yml": """
            sources:
              - name: app
                schema: raw
                loaded_at_field: "loaded::timestamp"
                freshness: {warn_after: {count: 12, period: hour}, error_after: {count: 1, period: day}}
                tables:
                  - {name: events, identifier: events_v3, config: {freshness: {warn_after: {count: 1, period: hour}}}}
                  - {name: lookups, freshness: null}
            """,
        "tests/no_refunds.sql": "{{ config(severity='warn') }}\nselect * from {{ ref('orders') }} where state = 'x';",
        "tests/generic/own.sql": "{% test own(model) %} select 1 {% endtest %}",
        "dbt_packages/other/models/schema.yml": "models: [{name: foreign}]",
    }
    for name, text in files.items():
        (tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shop" / name).write_text(dedent(text))
    refused = cli("import", "shop", "-o", "one.odcs.yaml")
    assert (refused.exit_code, "name a folder" in refused.stderr) == (2, True)
    done = cli("import", "shop", "-o", "contracts")
    assert "7 checks: 5 carried over, 2 left out." in done.stderr
    assert studio.lint("contracts") == []
    shop = studio.load("contracts/shop.odcs.yaml").data
    assert [(t["name"], t.get("physicalType")) for t in shop["schema"]] == [
        ("order_facts", "table"),
        ("users_v2", None),
    ]
    state = shop["schema"][0]["properties"][0]
    assert state["description"] == "Where the order is."
    assert [
        rule.measure.parent_schema for rule in rules_in(import_("shop")) if rule.measure.kind == "relationship"
    ] == ["raw"]
    assert shop["team"] == {"name": "finance"}
    assert described(import_("shop")) == [
        "None: no_refunds (warn)",
        "id: unique",
        "loaded: freshness ≤ 1 d",
        "loaded: freshness ≤ 1 h (warn)",
        "state: exists in events_v3.state",
        "state: one of new, paid",
    ]
    assert "schema: raw" in cli("export", "contracts/app.odcs.yaml", "--to", "dbt-source").stdout
    assert cli("import", "shop", "-o", "contracts").exit_code == 2
    assert cli("import", "shop", "-o", "contracts", "--force").exit_code == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# notes\nservices: {}\n", "in.yml:2: This is neither dbt YAML nor a Soda file."),
        ("columns: [{name: a}]\n", "it has no `dataset`"),
        ("", "in.yml:1: This is neither"),
        ("apiVersion: v3.1.0\nkind: DataContract\n", "in.yml:1: This is an ODCS contract."),
        ("type: postgres\nconnection: {}\n", "pass it as --db"),
        ("models:\n  - name: a\n    description: {{ doc('a') }} and more\n", "in.yml:3: "),
    ],
)
def test_a_file_of_another_kind_is_reported_with_its_line(tmp_path, cli, text, message):
    (tmp_path / "in.yml").write_text(text)
    done = cli("import", "in.yml")
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_relationship_stays_when_the_parent_does_not_list_its_key(tmp_path):
    parent = "  - name: depots\n    columns: [{name: town}]\n"
    imported = imported_text(tmp_path, on_column("- relationships: {to: ref('depots'), field: id}", more=parent))
    assert not reported(imported)
    assert m.Orphans((m.Field("code"),), "depots", ("id",)) in [rule.measure for rule in rules_in(imported)]


def test_a_dotted_column_is_a_member_of_its_parent(tmp_path):
    imported = imported_text(
        tmp_path,
        dedent("""
        models:
          - name: parcels
            columns:
              - {name: to.zip, data_type: string, tests: [not_null, {not_null: {where: id > 1}}, unique]}
              - {name: scans, data_type: array}
              - {name: scans.at, constraints: [{type: not_null}]}
              - {name: v1.2, quote: true, tests: [not_null]}
        """),
    )
    required = {str(rule.measure.field) for rule in rules_in(imported) if isinstance(rule.measure, m.Nulls)}
    assert required == {"to.zip", "scans[].at", "v1.2"}
    assert m.Duplicates((m.Field("to", ("zip",)),)) in [rule.measure for rule in rules_in(imported)]
    assert len(reported(imported)) == 1
    assert studio.lint(imported.documents[0]) == []


@pytest.mark.parametrize("parent", ["ref('depots') | as_text", "ref()", "source('raw')"])
def test_a_reference_that_names_no_table_is_kept_as_custom(tmp_path, parent):
    imported = imported_text(tmp_path, on_column(f'- relationships: {{to: "{parent}", field: id}}'))
    assert (described(imported), reported(imported)) == (["code: custom rule for dbt"], [(6, "kept as custom")])
