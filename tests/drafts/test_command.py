from pathlib import Path

import pytest

import studio
from studio.drafts import scan_cost
from studio.errors import StudioError
from studio.sources import Source
from tests.drafts.drafted import series

EDITED = """\
# Ours, and reviewed.
apiVersion: v3.1.0
kind: DataContract
id: parcels
version: 1.0.0
status: active
schema:
  - name: parcels
    properties:
      - name: id
        logicalType: integer
      # In kilograms.
      - name: mass # not the volume
        logicalType: integer
        physicalType: integer
        logicalTypeOptions: {minimum: 0}
      - name: fax
        logicalType: date
      - name: code
        logicalType: integer
        physicalType: integer
        description: Printed on the label.
        logicalTypeOptions: {minimum: 0}
      - name: seen
        logicalType: timestamp
    quality:
      - {type: sql, query: "SELECT COUNT(*) FROM {object} WHERE mass > 900 AND 'mass' <> ''", mustBe: 0}
      - {metric: duplicateValues, arguments: {properties: [id, mass]}, mustBe: 0}
      - {metric: duplicateValues, arguments: {properties: [id, fax]}, mustBe: 0}
slaProperties:
  - {property: latency, value: 4, unit: d, element: parcels.seen}
"""


@pytest.fixture
def parcels(duck):
    duck.run(f"""CREATE TABLE parcels AS SELECT i AS id, i % 50 AS weight, 'P' || i AS code, now() AS seen_at,
                 CASE WHEN i % 2 = 0 THEN 'air' ELSE 'sea' END AS route,
                 CASE WHEN i = 9 THEN -1 ELSE i % 7 + 0.5 END AS fee FROM {series(200)}""")
    return duck


def test_near_misses_go_to_standard_error_and_an_edited_file_is_not_replaced(parcels, cli):
    result = cli("draft", "--db", parcels.url)
    assert result.stdout.startswith("apiVersion: v3.1.0")
    assert "near miss  parcels.fee: 1 of 200 values is negative." in result.stderr
    assert "route_values" not in cli("draft", "--db", parcels.url, "--no-profile").stdout
    Path("c.yaml").write_text(EDITED)
    assert cli("draft", "--db", parcels.url, "-o", "c.yaml").exit_code == 2
    assert Path("c.yaml").read_text() == EDITED
    assert cli("draft", "--db", parcels.url, "-o", "c.yaml", "--force").exit_code == 0


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_update_makes_each_edit_and_keeps_what_people_wrote(parcels, cli, ending):
    file = Path("c.yaml")
    file.write_bytes(EDITED.replace("\n", ending).encode())
    listed = cli("draft", "--update", file, "--db", parcels.url, "--dry-run").stderr.splitlines()
    assert [" ".join(line.split()[:2]) for line in listed[:6]] == [
        "renamed parcels.mass:",
        "renamed parcels.seen:",
        "dropped parcels.fax:",
        "retyped parcels.code:",
        "added parcels.route:",
        "added parcels.fee:",
    ]
    assert file.read_text() == EDITED
    result = cli("draft", "--update", file, "--db", parcels.url)
    assert "[ ] parcels.id  unique" in result.stderr
    text = file.read_text()
    assert file.read_bytes() == text.replace("\n", ending).encode()
    for kept in (
        "# Ours, and reviewed.\n",
        "      - name: id\n        logicalType: integer\n      # In kilograms.\n",
        "      # In kilograms.\n      - name: weight # not the volume\n",
        "physicalType: varchar\n        description: Printed on the label.\n      - name: seen_at\n",
        "WHERE weight > 900 AND 'mass' <> ''",
        "[id, weight]",
        "element: parcels.seen_at}",
        "validValues: [air, sea]",
    ):
        assert kept in text
    assert "fax" not in text
    assert "name: seen_at\n        id: seen\n" in text
    assert studio.lint(file) == []
    assert studio.verify(file, parcels.url).ok
    assert "match the database" in cli("draft", "--update", file, "--db", parcels.url).stderr
    assert file.read_text() == text


def test_a_new_type_takes_the_rules_of_the_old_one_along(parcels, cli):
    cli("draft", "--db", parcels.url, "-o", "c.yaml")
    parcels.run("ALTER TABLE parcels ALTER weight TYPE text")
    said = cli("draft", "--update", "c.yaml").stderr
    assert "parcels.weight: integer is now varchar; these go with the old type: ≥ 0; ≤ 100" in said
    assert {each.outcome for each in studio.verify("c.yaml").results} == {"pass"}


def test_update_on_the_wrong_database_changes_nothing(duck, cli):
    Path("c.yaml").write_text(EDITED)
    result = cli("draft", "--update", "c.yaml", "--db", duck.url)
    assert (result.exit_code, Path("c.yaml").read_text()) == (2, EDITED)
    assert "none of this contract's tables" in result.stderr


def test_a_large_scan_is_announced_and_a_billed_one_needs_consent(parcels, cli, monkeypatch):
    monkeypatch.setattr(scan_cost, "VERY_LARGE", 100)
    assert "reads every row of parcels (about 200 rows)" in cli("draft", "--db", parcels.url).stderr
    monkeypatch.setattr(Source, "billed", True)
    refused = cli("draft", "--db", parcels.url)
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "route_values" in cli("draft", "--db", parcels.url, "--yes").stdout
    with pytest.raises(StudioError, match="bills for what is read"):
        studio.draft(parcels.url)
