import re
from pathlib import Path

import pytest

import studio
from studio.contract import Rule, read_contract
from studio.contract.measures import ITEMS, Field, Nulls
from studio.contract.proposal_mark import is_proposal
from studio.contract.write.threshold_edits import read_threshold
from studio.diff.positions import position
from studio.document import Document
from studio.errors import EditRefused, StudioError
from studio.negotiation.agreement import settle
from studio.negotiation.evidence import Evidence, gather
from studio.negotiation.line_text import outcome, remarks
from studio.negotiation.proposal import Position, read_proposal
from studio.negotiation.proposal_files import counter_documents, proposal_document
from studio.negotiation.proposal_search import named_proposals, nearby_proposals, whose_turn
from studio.negotiation.session import Negotiation
from studio.sources import open_source
from studio.verification import Options
from tests.support.contracts import contract

FRESHER = "{property: latency, value: 2, unit: h, element: Parcels.seen}"
PARCELS = """
    team: {name: logistics}
    schema:
      - name: Parcels
        physicalName: parcel_v2
        properties:
          - name: email
            physicalName: mail
            logicalType: string
            quality:
              - {id: early, metric: nullValues, mustBeLessThan: 3, unit: percent, severity: warning}
              - {id: late, metric: nullValues, mustBeLessThan: 9, unit: percent}
          - name: kg
            logicalType: number
            required: true
            logicalTypeOptions:
              maximum: 30 # what one can lift
          - name: size
            logicalType: string
            quality:
              - {metric: invalidValues, arguments: {validValues: [S, M, L]}, mustBe: 0}
          - name: seen
            logicalType: timestamp
    slaProperties:
      - {property: latency, value: 1, unit: d, element: Parcels.seen}
      - {property: frequency, value: 1, unit: d}
"""


def parcels(path=None):
    return read_contract(contract(PARCELS, path=path))


def asking(columns="", more="", team="finance"):
    schema = f"schema: [{{name: parcels, properties: [{columns}]}}]\n" if columns else ""
    return contract(f"team: {{name: {team}}}\n{schema}{more}")


def negotiating(*documents, producer=None):
    producer = producer or parcels()
    return Negotiation(producer, [read_proposal(producer, document) for document in documents])


def table(negotiation):
    return [
        (negotiation.name(line.term), position(line.term.standing), position(line.asked), line.state)
        for line in negotiation.lines
        if line.ask
    ]


def line(negotiation, name, consumer="finance"):
    return next(each for each in negotiation.lines if (negotiation.name(each.term), each.consumer) == (name, consumer))


def counter(negotiation, name, threshold, reason=None):
    chosen = line(negotiation, name)
    negotiation.put(chosen, Position(read_threshold(threshold, negotiation.working_position(chosen).rule), reason))


def test_terms_pair_by_meaning_and_what_is_left_out_is_no_request():
    proposal = asking(
        """{name: SIZE, enum: [{value: L}, {value: S}, {value: M}]},
           {name: email, quality: [{id: early, metric: nullValues, mustBeLessThan: 5, unit: percent, severity: error}]},
           {name: kg, quality: [{metric: nullValues, mustBe: 0}], unique: true}""",
        "slaProperties: [{property: freshness, value: PT6H, element: Parcels.seen}]",
    )
    assert table(negotiating(proposal)) == [
        ("mail nulls", "< 9%", "< 5%", "open"),
        ("seen freshness", "≤ 1 d", "≤ 6 h", "open"),
        ("kg duplicates", "–", "= 0", "open"),
        ("kg nulls", "= 0", "= 0", "met"),
        ("size values", "3 values", "3 values", "met"),
    ]


def test_an_early_warning_is_asked_for_beside_the_error():
    def asked(limit):
        entry = f"{{metric: nullValues, mustBeLessThan: {limit}, unit: percent, severity: warning}}"
        producer = read_contract(contract(PARCELS).remove(("schema", 0, "properties", 0, "quality", 0)))
        return table(negotiating(asking(f"{{name: email, quality: [{entry}]}}"), producer=producer))

    assert asked(1) == [("mail nulls", "–", "< 1% warns", "open")]
    assert asked(20) == [("mail nulls", "< 9%", "< 20% warns", "met")]


def test_a_whole_copy_asks_only_for_what_it_changes(public_data):
    for path in sorted((public_data / "odcs-examples").glob("*.yaml")):
        producer = read_contract(studio.load(path))
        if producer.tables:
            states = {each.state for each in negotiating(producer.document, producer=producer).lines}
            assert states <= {"met"}, path


def test_what_cannot_be_negotiated_says_so_term_by_term():
    proposal = asking(
        """{name: emial, required: true}, {name: colour}, {name: kg, logicalType: string, unique: true},
           {name: size, quality: [{metric: nullValues, mustBeLessThen: 1}]}""",
        "slaProperties: [{property: latency, value: 1, unit: h, element: trucks.seen}]",
    ).set(("id",), "trucks")
    negotiation = negotiating(
        proposal.append(("schema",), {"name": "vans", "quality": [{"metric": "rowCount", "mustBe": 1}]})
    )
    problems = [each.ask.problem for each in negotiation.lines if each.state == "problem"]
    expected = [
        "no column `emial`",
        "number to string",
        "mustBeLessThan",
        "no table `vans`",
        "trucks.seen",
    ]
    assert [negotiation.name(each.term) for each in negotiation.lines[:2]] == ["colour new column", "kg duplicates"]
    assert [words in problem for words, problem in zip(expected, problems, strict=True)] == [True] * 5
    assert "for the contract `trucks`" in negotiation.proposals["finance"].caution
    with pytest.raises(EditRefused, match="no column"):
        negotiation.take_consumers(negotiation.lines[2])


def test_several_proposals_mark_the_strictest_and_conflicts():
    def sized(values):
        return (
            f"{{name: size, quality: [{{metric: invalidValues, arguments: {{validValues: [{values}]}}, mustBe: 0}}]}}"
        )

    negotiation = negotiating(
        asking(f"{{name: kg, logicalTypeOptions: {{maximum: 20}}}}, {sized('S, M')}"),
        asking(f"{{name: kg, logicalTypeOptions: {{maximum: 10}}}}, {sized('M, L')}", team="post"),
        asking("{name: kg, logicalTypeOptions: {minimum: 15}}", team="freight"),
    )
    assert line(negotiation, "kg maximum").term.strictest == ["post"]
    conflicts = {(negotiation.name(term), name): why for (term, name), why in negotiation.conflicts.items()}
    assert conflicts.keys() == {
        ("kg maximum", "post"),
        ("kg minimum", "freight"),
        ("size values", "finance"),
        ("size values", "post"),
    }
    assert "No data can meet both" in conflicts["kg minimum", "freight"]
    negotiation.take_consumers(line(negotiation, "kg maximum", "post"))
    assert settle(negotiation).consumers == ["finance", "post"]


@pytest.mark.parametrize("version", ["v3.0.2", "v3.1.0", "v3.2.0"])
def test_agreed_terms_are_spliced_with_who_asked_and_why(version):
    text = PARCELS.replace("team: {name: logistics}", "").replace("timestamp", "date")
    if version == "v3.0.2":
        text = text.replace("metric: nullValues", "rule: nullCount").replace("id: ", "name: ")
        text = text.replace(
            "metric: invalidValues, arguments: {validValues: [S, M, L]}", "rule: validValues, validValues: [S, M, L]"
        )
    producer = read_contract(contract(text, version))
    negotiation = negotiating(
        asking(
            """{name: email, required: true, description: For receipts},
               {name: kg, logicalTypeOptions: {maximum: 25}},
               {name: size, enum: [{value: S}], unique: true, quality: [{type: text, description: Measured}]}""",
            """slaProperties: [{property: latency, value: 6, unit: h, element: Parcels.seen, description: Cash},
                               {property: frequency, value: 1, unit: h}]""",
        ),
        producer=producer,
    )
    for each in negotiation.lines:
        negotiation.take_consumers(each)
    settled = settle(negotiation)
    assert {each.state for each in negotiating(negotiation.proposals["finance"].document, producer=settled).lines} == {
        "met"
    }
    assert len(settled.rules) == len(producer.rules) + 2
    assert "maximum: 25 # what one can lift" in settled.document.text
    note = settled.document.get(("schema", 0, "properties", 0, "quality", 1, "customProperties", 0))
    assert note == {"property": "requestedBy", "value": "finance", "description": "For receipts"}
    assert settled.document.get(("customProperties", 0, "description")) == "parcel_v2.seen freshness: Cash"
    assert (settled.consumers, settled.owner) == (["finance"], None)
    assert [p.message for p in studio.lint(settled.document) if p.level == "error"] == []


def test_the_two_sides_take_turns_and_resume(tmp_path):
    path = parcels(tmp_path / "parcels.odcs.yaml").document.save().path

    def sitting(proposer=None):
        producer = read_contract(studio.load(path))
        return Negotiation(producer, nearby_proposals(producer), proposer)

    first = sitting("finance")
    counter(first, "seen freshness", "2h", "Cash report")
    counter(first, "size values", "1%")
    for name, text, reason in (
        ("kg maximum", "{name: kg, logicalTypeOptions: {maximum: 20}}", "Heavy"),
        ("", "{name: kg, unique: true}", None),
    ):
        asked = read_proposal(first.contract, asking(text)).asks[0].rule
        added = first.add(Position(asked, reason))
        assert (added.term.standing is not None) == bool(name)
    first.take_producers(line(first, "size values"))
    proposal = proposal_document(first).save()
    proposal.with_text(f"# Ours\n{proposal.text}").save()
    assert is_proposal(proposal)
    assert proposal.path == tmp_path / "proposals" / "parcels.finance.odcs.yaml"

    second = sitting()
    assert [row[2:] for row in table(second)] == [("≤ 20", "open"), ("≤ 2 h", "open"), ("= 0", "open")]
    counter(second, "seen freshness", "8h", "Three loads a day")
    second.reopen(line(second, "seen freshness"))
    second.put(line(second, "kg duplicates"), Position(None, "Parcels may weigh the same"))
    maximum = line(second, "kg maximum")
    second.put(
        maximum,
        Position(read_proposal(second.contract, asking("{name: kg, logicalTypeOptions: {maximum: 25}}")).asks[0].rule),
    )
    settle(second).document.save()
    (answer,) = (document.save() for document in counter_documents(second))
    assert [p.message for each in (proposal, answer) for p in studio.lint(each)] == []
    assert [row[1:] for row in table(sitting())] == [
        ("≤ 1 d", "≤ 2 h", "open"),
        ("≤ 25", "≤ 20", "agreed"),
        ("–", "= 0", "declined"),
    ]

    third = sitting(whose_turn(named_proposals(second.contract, [str(answer.path)])))
    assert remarks(third, line(third, "seen freshness")) == ["finance: Cash report", "logistics: Three loads a day"]
    assert remarks(third, line(third, "kg duplicates")) == ["logistics: Parcels may weigh the same"]
    third.take_producers(line(third, "seen freshness"))
    assert proposal_document(third).save().text.startswith("# Ours\n")

    fourth = sitting()
    assert line(third, "seen freshness").state == line(fourth, "seen freshness").state == "accepted"
    settle(fourth).document.save()
    assert [document.save().path for document in counter_documents(fourth)] == [answer.path]
    assert sitting().tally == "0 open, 1 agreed, 1 in part, 1 declined"
    assert "value: 8, unit: h" in path.read_text()


def test_a_proposal_names_only_the_nested_columns_that_it_needs(tmp_path):
    lines = "{name: lines, logicalType: array, items: {logicalType: object, properties: [{name: sku}, {name: qty}]}}"
    producer = read_contract(
        contract(f"schema: [{{name: t, properties: [{{name: id}}, {lines}]}}]", path=tmp_path / "t.yaml")
    )
    sides = []
    for name in ("sku", "qty"):
        negotiation = Negotiation(producer, sides, "finance")
        negotiation.add(Position(Rule("t", Nulls(Field("lines", (ITEMS, name)))), f"Needs {name}"))
        sides = [read_proposal(producer, proposal_document(negotiation))]
    assert [(ask.rule.column, ask.reason) for ask in sides[0].asks] == [
        ("lines[].sku", "Needs sku"),
        ("lines[].qty", "Needs qty"),
    ]
    assert "name: id" not in sides[0].document.text


def test_a_branch_asks_only_for_what_it_changed(repo):
    text = contract(PARCELS).text
    repo.write("parcels.odcs.yaml", text)
    repo.commit()
    repo.git("checkout", "-b", "lighter")
    repo.write("parcels.odcs.yaml", text.replace("maximum: 30", "maximum: 10"))
    repo.write("proposals/p.yaml", asking("{name: kg, unique: true}").text.replace("active", "proposed"))
    repo.commit()
    repo.git("checkout", "main")
    producer = read_contract(studio.load(repo.write("parcels.odcs.yaml", text.replace("LessThan: 9", "LessThan: 20"))))
    negotiation = Negotiation(producer, named_proposals(producer, ["lighter"]))
    assert [(each.consumer, position(each.asked)) for each in negotiation.lines] == [
        ("lighter", "≤ 10"),
        ("finance", "= 0"),
    ]
    assert named_proposals(producer, ["lighter:proposals/p.yaml"])[0].consumer == "finance"
    with pytest.raises(StudioError, match="neither a proposal file nor a git ref"):
        named_proposals(producer, ["heavier"])


def test_a_proposal_is_someone_elses_file(duck, cli, monkeypatch):
    monkeypatch.setenv("SECRET", "hush")
    duck.run("CREATE TABLE parcel_v2 AS SELECT 'hush' AS mail, 1 AS kg, 'S' AS size, now() AS seen")
    parcels(Path("parcels.odcs.yaml")).document.save()
    proposal = asking(
        """{name: kg, quality: [{type: sql, query: 'SELECT 4000 + 242 FROM {object}', mustBe: 0},
                                {type: sql, query: "SELECT CAST('${SECRET}' AS int)", mustBe: 0},
                                {type: sql, query: "SELECT CAST('${NONE:-$}{SECRET}' AS int)", mustBe: 0}]},
           {name: email, logicalTypeOptions: {pattern: '${SECRET}'}}""",
        "servers: [{server: theirs, type: duckdb, database: theirs.duckdb}]",
        team="'../<b>'",
    ).save("proposal.yaml")
    first = cli("negotiate", "parcels.odcs.yaml", "proposal.yaml", "--db", duck.url)
    assert "This SQL has not run: SELECT 4000 + 242" in first.stdout
    assert "4,242" not in first.stdout
    second = cli("negotiate", "parcels.odcs.yaml", "proposal.yaml", "--db", duck.url, "--run-sql")
    assert "4,242" in second.stdout
    assert second.stdout.count("may not read the environment") == 3
    assert "hush" not in second.output
    assert "<b>" not in second.stdout
    assert "No database was read" in cli("negotiate", "parcels.odcs.yaml", "proposal.yaml").stdout
    negotiation = negotiating(proposal, producer=parcels(Path("parcels.odcs.yaml")))
    with pytest.raises(EditRefused, match="read it first"):
        negotiation.take_consumers(next(each for each in negotiation.lines if negotiation.unread_sql(each.asked)))
    assert counter_documents(negotiation)[0].path == Path("proposals/parcels.b.counter.odcs.yaml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a: [", "line"),
        ("name: x", "proposes nothing"),
        ("customProperties: [{property: studioProposal, value: {format: 2}}]", "Upgrade"),
    ],
)
def test_a_file_that_is_no_proposal_is_refused(text, words):
    with pytest.raises(StudioError, match=words):
        read_proposal(parcels(), Document(text))


def test_the_tightest_limit_held_on_every_day_and_holds_on_the_whole_table(duck):
    # A hundred rows a day, eleven of them null on one day. Older rows, outside the history, are all too heavy.
    duck.run("""CREATE TABLE parcel_v2 AS
                SELECT CASE WHEN i // 100 <> 5 OR i % 100 >= 11 THEN 'a' END AS mail, IF(i >= 9500, 99, 1) AS kg,
                       'S' AS size, (current_date - (i // 100)::int)::timestamp AS seen FROM range(10000) AS n(i)""")
    producer = parcels()
    evidence = Evidence(producer)
    for more in gather(producer, [r for r in producer.rules if r.table], open_source(duck.url), Options(), {}):
        evidence = evidence.joined(more)
    tightest = {
        (r.column, r.measure.kind): evidence.tightest(r) for r in producer.rules if r.table and r.measure.kind != "type"
    }
    assert {key: position(rule) for key, rule in tightest.items()} == {
        ("mail", "nulls"): "≤ 0.15%",
        ("kg", "nulls"): "= 0",
        ("kg", "bound"): "≤ 30, misses ≤ 50%",
        ("size", "invalid"): "3 values",
        ("seen", "freshness"): "≤ 24 h",
    }
    assert {(evidence.result(r).outcome, str(evidence.failed_days(r))) for r in tightest.values()} == {("pass", "0/90")}


def test_without_a_terminal_the_summary_is_printed(demo, dairy_duck, cli):
    result = cli("negotiate", demo / "orders.odcs.yaml", demo / "proposals" / "orders.finance.odcs.yaml")
    (row,) = (text for text in result.stdout.splitlines() if text.startswith("| email nulls"))
    days = dairy_duck.run("""SELECT 100 - 100 * count(email) / count(*) FROM orders,
                             (SELECT now() AT TIME ZONE 'UTC' AS at_now)
                             GROUP BY (ordered_at AT TIME ZONE 'UTC')::date, at_now
                             HAVING at_now::date - (ordered_at AT TIME ZONE 'UTC')::date BETWEEN 1 AND 90""")
    assert re.search(rf"≤ 1% daily . \w+, failed {sum(share > 1 for (share,) in days)}/90 days", row)
    assert "on the whole table, 0/90" in result.stdout
    assert "rebuilt from today's rows" in result.stdout
    assert "finance: Receipts go out by email." in result.stdout


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("schema: [{name: parcels, properties: [{name: kg, uniqe: true}]}]", "unique"),
        ("schema: [{name: parcels, properties: [{name: kg, minimum: 1}]}]", "logicalTypeOptions"),
        ("schema: [{name: parcels, properties: [{name: kg, unique: true, unique: false}]}]", "unique"),
        ("schema: [{name: parcels, propertes: [{name: kg, unique: true}]}]", "properties"),
        ("schema: [{name: parcels}]\nslaPropertys: [{property: latency, value: 1, unit: h}]", "slaProperties"),
    ],
)
def test_a_request_that_is_miswritten_is_reported_with_its_line(text, words):
    (only,) = negotiating(Document(text + "\n")).lines
    assert only.state == "problem"
    assert f"Line {len(text.splitlines())} " in only.ask.problem and words in only.ask.problem


def test_a_copy_asks_nothing_by_the_contracts_own_mistakes_and_an_empty_proposal_says_so():
    producer = read_contract(contract("schema: [{name: t, properties: [{name: a, requird: true}]}]"))
    proposal = read_proposal(producer, producer.document)
    assert (proposal.asks, "asks for nothing" in proposal.caution) == ((), True)


def test_answering_again_keeps_what_was_added_to_the_counter_proposal_by_hand(tmp_path):
    producer = parcels(tmp_path / "parcels.odcs.yaml")
    asked = asking("{name: kg, unique: true, logicalTypeOptions: {maximum: 20}}", "slaProperties: [" + FRESHER + "]")
    first = negotiating(asked, producer=producer)
    counter(first, "seen freshness", "8h")
    first.reopen(line(first, "seen freshness"))
    (answer,) = counter_documents(first)
    text = answer.text.replace("maximum: 30", "maximum: 30 # the belt's limit").replace("value: 8", "value: 8 # nights")
    edited = answer.with_text(f"# See the minutes.\n{text}tags: [urgent]\n")

    second = negotiating(asked, edited, producer=producer)
    assert counter_documents(second)[0].text == edited.text
    counter(second, "seen freshness", "6h")
    second.reopen(line(second, "seen freshness"))
    second.put(line(second, "kg duplicates"), Position(None, "Parcels may weigh the same"))
    (again,) = counter_documents(second)
    for kept in ("# See the minutes.\n", "maximum: 30 # the belt's limit", "value: 6 # nights", "tags: [urgent]"):
        assert kept in again.text
    third = negotiating(asked, again, producer=producer)
    assert [outcome(each) for each in third.lines] == ["open", "offer ≤ 6 h", "declined"]
