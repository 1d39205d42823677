"""A batch gets the verdicts that `verify` gives a table of its records, for rules with a scope."""

import pytest

import studio
from tests.formats.samples import EVERY_RULE_SQL
from tests.formats.scoped_samples import scoped_contract
from tests.support.contracts import contract

NOT_CHECKED = {"skipped_frequency", "skipped_loaded_by", "fail_lookup", "fail_totals", "fail_own_totals"}


def test_each_rule_has_the_result_of_verify_or_is_named_as_skipped(duck):
    duck.run(EVERY_RULE_SQL)
    document = scoped_contract("duckdb")
    checker = studio.BatchChecker(document)
    assert {each.id: each.outcome for each in checker.unchecked} == dict.fromkeys(NOT_CHECKED, "skipped")
    records = [row for (row,) in duck.run("""SELECT to_json(t) FROM "Parcel Log" AS t""")]
    ours, theirs = (
        {
            r.id: (r.outcome, r.value and round(r.value, 1))
            for r in report.results
            if r.rule.id and r.id not in NOT_CHECKED
        }
        for report in (checker.check(records).report, studio.verify(document, duck.url))
    )
    assert ours == theirs
    partial = {"fail_rows", "fail_no_rows", "fail_rows_each", "pass_own_floor", "pass_fresh", "fail_fresh"}
    assert {each.id for each in checker.of_whole_table} == partial | {"fail_current"}


def checker_of(figure, where="live"):
    return studio.BatchChecker(
        contract(f"""
        schema:
          - name: users
            properties:
              - {{name: live, logicalType: boolean}}
              - name: email
                logicalType: string
                quality: [{{id: it, type: sql, query: "SELECT {figure} FROM {{object}} WHERE {where}", mustBe: 0}}]
        """)
    )


NULLS = "COUNT(CASE WHEN email IS NULL THEN 1 END)"
REPEATS = "COUNT(email) - COUNT(DISTINCT email)"


@pytest.mark.parametrize(
    ("figure", "rejected"), [(NULLS, [5]), ("AVG(CASE WHEN email IS NULL THEN 100.0 ELSE 0 END)", [5]), (REPEATS, [2])]
)
def test_only_records_in_scope_are_rejected(figure, rejected):
    records = [{"email": email, "live": live} for email in ("a", None) for live in (False, True, True)]
    records[4]["live"] = None
    assert [(each.index, each.rules) for each in checker_of(figure).check(records).rejected] == [(*rejected, ["it"])]


@pytest.mark.parametrize("figure", ["COUNT(*) AS row_count", "SUM(CASE WHEN email IS NULL THEN 1 END)"])
def test_any_count_that_must_be_zero_rejects_what_it_counts(figure):
    assert [each.index for each in checker_of(figure).check([{"live": False}, {"live": True}]).rejected] == [1]


@pytest.mark.parametrize("figure", [NULLS, REPEATS])
def test_a_scope_that_cannot_run_is_refused(figure):
    with pytest.raises(studio.StudioError, match="cannot run on records"):
        checker_of(figure, "no_such_column")
