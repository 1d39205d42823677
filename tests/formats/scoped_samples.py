"""Scoped and business rules on the rows of every_rule.sql. An id starts with the outcome that it must have.

One that starts with `empty` has no row in scope: `verify` warns of that, and dbt and Soda pass it.
"""

from studio.contract import Rule, read_contract
from studio.contract import measures as m
from studio.contract.scopes.scope import RuleScope
from studio.contract.scopes.scoped_rules import with_scope
from tests.support.contracts import contract
from tests.support.rule_form import typed_rule, with_rules

PARCELS = """
    servers: [{server: s, type: ENGINE, database: d}]
    slaProperties:
      - {id: skipped_frequency, property: frequency, value: 1, unit: d, element: parcels.seen}
      - {id: skipped_loaded_by, property: timeOfAvailability, value: '07:00 Europe/Paris', element: parcels.seen}
    schema:
      - name: parcels
        physicalName: Parcel Log
        physicalType: view
        properties:
          - {name: id, logicalType: integer, physicalType: bigint}
          - {name: depot_id, logicalType: integer, physicalType: integer}
          - {name: region, logicalType: string, physicalType: text}
          - {name: order, logicalType: string, physicalType: text}
          - {name: weight, logicalType: number, physicalType: double precision}
          - {name: email, logicalType: string, physicalType: varchar(40), required: true}
          - {name: code, logicalType: string, physicalType: text}
          - {name: sent, logicalType: date, physicalType: date}
          - {name: due, logicalType: date, physicalType: date}
          - {name: seen, logicalType: timestamp, physicalType: timestamptz}
        quality:
          - id: empty_own_share
            type: sql
            query: SELECT AVG(CASE WHEN code IS NULL THEN 100.0 ELSE 0 END) FROM {object} WHERE id > 99
            mustBeLessThan: 1
          - id: empty_own_groups
            type: sql
            query: >-
              SELECT MAX(n) FROM (SELECT region, COUNT(*) - COUNT(code) AS n FROM {object}
              GROUP BY region HAVING COUNT(*) >= 9) AS each_region
            mustBe: 0
          - id: fail_own_window
            type: sql
            query: SELECT COUNT(*) FROM {object} WHERE email IS NULL AND seen >= CURRENT_DATE - 7
            mustBe: 0
          - {id: pass_own_floor, type: sql, query: 'SELECT COUNT(*) FROM {object} WHERE id > 5', mustBe: 3}
"""
SERVERS = {"postgres": "postgres, host: 127.0.0.1, port: 1, schema: public", "duckdb": "duckdb"}
NORTH, SOUTH, NOWHERE = ({"where": f"region = '{name}'"} for name in ("north", "south", "west"))
WEEK, HOURS = ({"over": span, "time_column": "seen"} for span in ("7 days and today", "6h"))
# What is typed, then the dbt test and the Soda check that it becomes with a filter. None is for a whole query.
RULES = {
    "pass_nulls": (("nulls", "email"), NORTH | {"threshold": "0"}, "not_null", "missing"),
    "fail_nulls": (("nulls", "email"), SOUTH | {"threshold": "1"}, "not_null", "missing"),
    # 2 of the 4 rows in scope, and of 8 in all.
    "fail_share": (("nulls", "email"), SOUTH | {"threshold": "49%"}, "accepted_values", "missing"),
    "pass_share": (("nulls", "email"), SOUTH | {"threshold": "50%"}, "accepted_values", "missing"),
    "fail_week": (("nulls", "email"), WEEK | {"threshold": "40%"}, "accepted_values", "missing"),
    "pass_hours": (("nulls", "email"), HOURS | {"threshold": "0"}, "not_null", "missing"),
    "pass_either": (("nulls", "email"), HOURS | {"where": "id = 2 OR id = 1", "threshold": "0"}, "not_null", "missing"),
    "pass_unique": (("unique", "code"), NORTH, "unique", "duplicate"),
    "fail_unique": (("unique", "code"), SOUTH, "unique", "duplicate"),
    "pass_surplus": (("unique", "code"), SOUTH | {"threshold": "1"}, "unique", "duplicate"),
    "pass_surplus_share": (("unique", "code"), SOUTH | {"threshold": "25%"}, None, None),
    "pass_list": (("list", "order", "open"), NORTH, "accepted_values", "invalid"),
    "fail_list": (("list", "order", "open"), SOUTH | {"threshold": "1"}, "accepted_values", "invalid"),
    "fail_list_share": (("list", "order", "open"), SOUTH | {"threshold": "49%"}, "accepted_values", "invalid"),
    "pass_bound": (("<=", "depot_id", "2"), SOUTH, "not_null", "invalid"),
    "fail_float": ((">", "weight", "0"), SOUTH, "not_null", "failed_rows"),
    "fail_float_share": ((">", "weight", "0"), SOUTH | {"threshold": "20%"}, "accepted_values", "failed_rows"),
    "pass_pattern": (("pattern", "code", r"^[A-Z]+-\d$"), SOUTH, "not_null", "failed_rows"),
    "pass_rows": (("rowCount",), SOUTH | {"threshold": "<= 4"}, "not_null", "row_count"),
    "fail_rows": (("rowCount",), WEEK | {"threshold": ">= 3"}, "not_null", "row_count"),
    "fail_no_rows": (("rowCount",), NOWHERE | {"threshold": ">= 1"}, "not_null", "row_count"),
    "empty_nulls": (("nulls", "email"), NOWHERE | {"threshold": "0"}, "not_null", "missing"),
    "empty_share": (("nulls", "email"), NOWHERE | {"threshold": "1%"}, "accepted_values", "missing"),
    "empty_unique": (("unique", "code"), NOWHERE, "unique", "duplicate"),
    "empty_average": (("statistic", "weight", "average"), NOWHERE | {"threshold": "1..2"}, None, None),
    "pass_average": (("statistic", "weight", "average"), NORTH | {"threshold": "1..2"}, None, None),
    "fail_average": (("statistic", "weight", "average"), SOUTH | {"threshold": "1..2"}, None, None),
    "pass_fresh": (("freshness", "seen"), NORTH | {"threshold": "4h"}, None, None),
    "fail_fresh": (("freshness", "seen"), SOUTH | {"threshold": "4h"}, None, None),
    "fail_each": (("nulls", "email"), {"each": "region", "threshold": "49%"}, None, None),
    "pass_each": (("nulls", "email"), {"each": "region", "where": "id < 7", "threshold": "34%"}, None, None),
    "fail_rows_each": (("rowCount",), {"each": "region", "threshold": ">= 3"}, None, None),
    "fail_jinja": (
        ("nulls", "email"),
        {"where": """"order" = 'open' AND code <> '{{ x }} {% y %} "z" */'""", "threshold": "0"},
        "not_null",
        "missing",
    ),
    "fail_backslash": (("nulls", "email"), {"where": r"LENGTH('\t') = 2", "threshold": "0"}, None, "missing"),
    "fail_lookup": (
        ("nulls", "email"),
        {"where": "region IN (SELECT region FROM depots)", "threshold": "0"},
        None,
        None,
    ),
    "pass_against": (("comparison", "due", ">= sent"), NORTH, "not_null", "failed_rows"),
    "fail_against": (("comparison", "due", ">= sent"), {}, None, None),
    "fail_if": (("ifThen", "email", "region", "south", "filled"), {}, None, None),
    "fail_product": (("arithmetic", "weight", "id * depot_id"), {}, None, None),
    "fail_overlap": (("noOverlap", "sent", "due", "region"), {}, None, None),
    "pass_overlap": (("noOverlap", "sent", "due", "region"), NORTH, None, None),
    "fail_current": (("oneCurrent", "order", "region", "open"), {}, None, None),
    "fail_totals": (("matchingTotal", "depot_id", "depots.depot_id"), {}, None, None),
    "fail_own_totals": (("matchingTotal", "depot_id", "depots.depot_id", "region"), {}, None, None),
    "fail_query": (("badRows", None, "SELECT code FROM {object} GROUP BY code HAVING COUNT(*) > 2"), {}, None, None),
}
KEYS = {"pass_key": NORTH, "fail_key": SOUTH}


def scoped_contract(engine="postgres"):
    base = read_contract(contract(PARCELS.replace("ENGINE", SERVERS[engine])))
    rules = {name: typed_rule(base, *typed, **named) for name, (typed, named, *_) in RULES.items()}
    key = Rule("Parcel Log", m.Duplicates((m.Field("region"), m.Field("code"))))
    rules |= {name: with_scope(key, RuleScope(**named), base) for name, named in KEYS.items()}
    return with_rules(base, rules).document


def as_others_judge(verdicts):
    return {key: "pass" if "empty_" in key[1] and outcome == "warn" else outcome for key, outcome in verdicts.items()}
