import pandas

import studio

HIDDEN = {
    "target": ["postgres://app:hunter2@db/x", "postgres://db/y"],
    "grant": ["ghp_" + "a1" * 18, "ghp_" + "b2" * 18],
    "race": ["Asian", "White"],
    "cell": ["07700900123", "07700900456"],
    "seen_from": ["00:1A:2B:3C:4D:5E", "00:1A:2B:3C:4D:5F"],
    "Kunde": ["Eva Roth", "Jan Vos"],
}


def test_credentials_and_identifiers_never_become_a_list_of_values():
    frame = pandas.DataFrame({name: values * 50 for name, values in {**HIDDEN, "race_leg": ["swim", "run"]}.items()})
    document = studio.draft(frame)
    assert [value for values in HIDDEN.values() for value in values if value in document.text] == []
    columns = document.data["schema"][0]["properties"]
    assert [column["name"] for column in columns if "classification" in column] == list(HIDDEN)
    assert "swim" in document.text
