"""Terms with a scope, each team's own answer, and requests that add to the contract."""

import pytest

import studio
from studio.contract import read_contract
from studio.contract.write.threshold_edits import nudge, read_threshold
from studio.diff.positions import position
from studio.errors import EditRefused
from studio.negotiation.agreement import settle
from studio.negotiation.evidence import Evidence, gather
from studio.negotiation.line_text import outcome, readings, remarks, tightest_limits
from studio.negotiation.proposal import Position
from studio.negotiation.proposal_files import counter_documents, proposal_document
from studio.negotiation.proposal_search import named_proposals, whose_turn
from studio.negotiation.session import Negotiation
from studio.sources import open_source
from studio.verification import Options
from tests.negotiation.test_negotiation import PARCELS, asking, counter, line, negotiating, parcels, table
from tests.support.contracts import contract

DAILY = (
    "SELECT COALESCE(AVG(CASE WHEN {property} IS NULL THEN 100.0 ELSE 0 END), 0) FROM {object} "
    "WHERE seen >= CURRENT_DATE - 1 AND seen < CURRENT_DATE"
)


def share(limit, query=None, team="finance"):
    rule = f'type: sql, query: "{query}"' if query else "metric: nullValues"
    return asking(f"{{name: email, quality: [{{{rule}, mustBeLessThan: {limit}, unit: percent}}]}}", team=team)


def sizes(values, team="finance"):
    return asking(f"{{name: size, enum: [{', '.join(f'{{value: {each}}}' for each in values)}]}}", team=team)


def measured(negotiation, db):
    rules = [rule for each in negotiation.lines for rule in negotiation.rules_to_measure(each.term)]
    evidence = Evidence(negotiation.contract)
    for more in gather(negotiation.contract, rules, open_source(db.url), Options(), {}):
        evidence = evidence.joined(more)
    return evidence


@pytest.fixture
def one_incident(duck):
    """A hundred rows a day with one null, but forty on the fifth day back."""
    duck.run("""CREATE TABLE parcel_v2 AS
                SELECT CASE WHEN i % 100 >= IF(i // 100 = 5, 40, 1) THEN 'a' END AS mail, 1 AS kg, 'S' AS size,
                       (current_date - (i // 100)::int)::timestamp AS seen FROM range(20000) AS n(i)""")
    return duck


def test_a_released_proposal_keeps_its_meaning_and_both_readings_are_shown(one_incident):
    negotiation = negotiating(share(2))
    (asked,), evidence = negotiation.lines, measured(negotiation, one_incident)
    assert readings(negotiation, evidence, asked) == "On the whole table, as here, it failed 0/90 days; daily, 1/90."
    negotiation.take_consumers(asked)
    assert "type: sql" not in settle(negotiation).document.text


def test_a_daily_term_stands_beside_the_whole_tables_and_one_incident_does_not_set_its_limit(one_incident):
    negotiation = negotiating(share(2, DAILY))
    (asked,), evidence = negotiation.lines, measured(negotiation, one_incident)
    (missed,) = evidence.failed_days(asked.asked).days
    assert tightest_limits(negotiation, evidence, asked) == (
        "Tightest limit that held on every day: `≤ 40% daily`; "
        f"on 95% of days: `≤ 1%`, which missed {missed.day} {missed:%b}"
    )
    negotiation.take_consumers(asked)
    nulls = [position(rule) for rule in settle(negotiation).rules if rule.column == "mail" and rule.unit == "percent"]
    assert nulls == ["< 3% warns", "< 9%", "< 2% daily"]


def test_only_sql_that_we_would_write_runs_unread():
    (plain,) = negotiating(share(2, DAILY.replace("FROM", "/*! , sleep(9) */ FROM"))).lines
    assert "sleep" not in plain.asked.measure.sql
    for query in (f"{DAILY} AND slow(kg)", DAILY.replace("IS NULL", "= slow(kg)"), DAILY.replace("seen", "secret")):
        negotiation = negotiating(share(2, query))
        assert negotiation.unread_sql(negotiation.lines[0].asked) == query
        assert negotiation.rules_to_measure(negotiation.lines[0].term) == []


def test_a_new_request_for_a_share_is_daily_and_comes_back_as_it_was_saved(tmp_path):
    producer = parcels(tmp_path / "parcels.odcs.yaml")
    asker = Negotiation(producer, [], "finance")
    chosen = next(each for each in asker.lines if each.term.standing.id == "late")
    asker.put(chosen, Position(asker.edited(chosen, lambda rule: nudge(rule, False)), "Receipts"))
    assert position(chosen.asked) == "< 8% daily"
    answerer = negotiating(proposal_document(asker), producer=producer)
    assert (table(answerer), answerer.lines[0].ask.reason) == ([("mail nulls", "–", "< 8% daily", "open")], "Receipts")
    asker.put(chosen, Position(asker.other_reading(chosen.asked)))
    assert position(asker.edited(chosen, lambda rule: read_threshold("1%", rule))) == "< 1%"


def test_each_teams_answer_stands():
    proposals = share(1), share(2, team="post"), share(3, team="freight")
    negotiation = negotiating(*proposals)
    counter(negotiation, "mail nulls", "5%", "Guests")
    negotiation.take_producers(line(negotiation, "mail nulls", "post"), "Not for post")
    assert [outcome(each) for each in negotiation.lines] == ["< 5%", "declined", "open"]
    settled = settle(negotiation)
    assert settled.consumers == ["finance"] and "post" not in settled.document.text
    again = negotiating(*proposals, *counter_documents(negotiation), producer=settled)
    assert {each.consumer: (each.state, remarks(again, each)) for each in again.lines} == {
        "finance": ("agreed", ["logistics: Guests"]),
        "post": ("declined", ["logistics: Not for post"]),
        "freight": ("open", []),
    }


def test_one_teams_list_is_not_replaced_by_anothers():
    negotiation = negotiating(sizes("SM"), sizes("ML", "post"))
    negotiation.take_consumers(negotiation.lines[0])
    with pytest.raises(EditRefused, match="finance was given"):
        negotiation.take_consumers(negotiation.lines[1])


@pytest.mark.parametrize("grants", [True, False])
def test_a_new_column_and_one_more_value_are_requests_like_any_other(grants):
    column = "{name: colour, logicalType: string, required: true, enum: [{value: red}], description: For labels}"
    proposal = sizes("SMLX").append(("schema", 0, "properties"), studio.Document(column).data)
    negotiation = negotiating(proposal)
    assert table(negotiation) == [
        ("size values", "3 values", "4 values", "open"),
        ("colour new column", "–", "string, never null, one of red", "open"),
    ]
    assert [row[3] for row in table(negotiating(*counter_documents(negotiation)))] == ["open", "open"]
    for each in negotiation.lines:
        negotiation.take_consumers(each) if grants else negotiation.take_producers(each, "Not now")
    settled = settle(negotiation)
    assert [p.message for p in studio.lint(settled.document) if p.level == "error"] == []
    again = negotiating(proposal, *counter_documents(negotiation), producer=settled)
    assert {each.state for each in again.lines} == {"met" if grants else "declined"}
    assert ("For labels" in settled.document.text) == grants
    assert grants or all("logistics: Not now" in remarks(again, each) for each in again.lines)


def test_the_contracts_shorter_list_is_the_tightest_that_held(one_incident):
    negotiation = negotiating(sizes("SMLX"))
    assert "`3 values`" in tightest_limits(negotiation, measured(negotiation, one_incident), negotiation.lines[0])


def test_a_branch_of_answers_shows_each_term_with_the_side_that_stated_it(repo):
    path = repo.write("parcels.odcs.yaml", contract(PARCELS).text)
    heavy = asking("{name: kg, logicalTypeOptions: {maximum: 20}}", team="post")
    for name, proposal in (("finance", share(1)), ("post", heavy)):
        repo.write(f"proposals/parcels.{name}.yaml", proposal.text.replace("active", "proposed"))
    repo.commit()
    repo.git("checkout", "-b", "round1")
    answering = negotiating(share(1), heavy, producer=read_contract(studio.load(path)))
    counter(answering, "mail nulls", "5%")
    answering.take_consumers(line(answering, "kg maximum", "post"))
    for document in (settle(answering).document, *counter_documents(answering)):
        document.save()
    repo.commit()
    repo.git("checkout", "main")
    producer = read_contract(studio.load(path))
    sides = named_proposals(producer, ["round1"])
    assert (whose_turn(sides), whose_turn(sides, "post")) == (None, "post")
    assert [(each.consumer, position(each.asked), outcome(each)) for each in Negotiation(producer, sides).lines] == [
        ("finance", "< 1%", "offer < 5%"),
        ("post", "≤ 20", "accepted"),
    ]
