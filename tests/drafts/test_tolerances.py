import pytest

from studio.contract import read_contract
from studio.verification import judge
from tests.drafts.drafted import drafted, series


def test_a_rule_with_some_exceptions_is_judged_by_its_share(db):
    db.run(f"""
        CREATE TABLE trips AS SELECT DATE '2020-01-01' + i % 300 AS started_on,
            DATE '2020-01-01' + i % 300 + CASE WHEN i <= 6 THEN -2 ELSE 1 + i % 5 END AS ended_on,
            CASE WHEN i <= 6 THEN -1 ELSE i % 90 END AS amount
        FROM {series(9300)}""")
    draft = drafted(db.url).draft
    tolerant = [each for each in draft.suggestions if each.rule.id.endswith("_mostly")]
    assert {each.rule.measure.kind for each in tolerant} == {"sql", "bound"}
    for each in tolerant:
        result = judge(read_contract(draft.document), each.rule, each.seen)
        assert (result.outcome, result.value) == ("pass", pytest.approx(100 * 6 / 9300))
