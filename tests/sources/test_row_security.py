"""Rows that a policy hides never pass unseen."""

import pytest

import studio
from studio.formats.reports import REPORT_FORMATS, render_report
from tests.support.contracts import outcomes
from tests.support.measuring import document, sql_rule


def table(name, *quality, **column):
    return {"name": name, "properties": [{"name": "id", "required": True, **column}], "quality": list(quality)}


READERS = {
    "itself": table("secured"),
    "invoker's view": table("invoked"),
    "owner's view": table("owned"),
    "function": table("called"),
    "join": table("plain", sql_rule("joined", "SELECT COUNT(*) FROM plain JOIN secured USING (id) WHERE id < 0")),
    "parent": table("plain", relationships=[{"to": "secured.id"}]),
}


@pytest.fixture
def url(postgres, reader):
    role, url = reader
    postgres.run(f"""CREATE TABLE secured AS SELECT generate_series(1, 2) AS id; CREATE TABLE plain AS SELECT 1 AS id;
        ALTER TABLE secured ENABLE ROW LEVEL SECURITY; CREATE ROLE {role}_owner;
        CREATE VIEW invoked WITH (security_invoker) AS TABLE secured; CREATE VIEW whole AS TABLE secured;
        CREATE TABLE private AS TABLE secured; ALTER TABLE private ENABLE ROW LEVEL SECURITY;
        CREATE VIEW owned AS TABLE private; ALTER VIEW owned OWNER TO {role}_owner;
        CREATE FUNCTION f() RETURNS SETOF secured STABLE LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE secured; END';
        CREATE VIEW called AS SELECT * FROM f(); GRANT SELECT ON private TO {role}_owner;
        GRANT SELECT ON secured, plain, invoked, whole, owned, called TO {role}""")
    return url


def show_one_row(postgres):
    postgres.run("CREATE POLICY one ON secured USING (id = 1); CREATE POLICY one ON private USING (id = 1)")


@pytest.mark.parametrize("way", READERS)
def test_an_error_when_no_row_shows_and_a_warning_when_some_do(postgres, url, way):
    contract = document(READERS[way])
    report = studio.verify(contract, url)
    assert report.exit_status == 2 and "shows this role no rows" in report.errors[0].message
    show_one_row(postgres)
    report = studio.verify(contract, url, strict=True)
    assert report.exit_status == 1 and len(report.warnings) == 1
    assert all("Row-level security" in render_report(report, name) for name in REPORT_FORMATS)


def test_nothing_is_said_where_no_policy_applies(postgres, url):
    assert studio.verify(document(table("secured"), table("invoked")), postgres.url, strict=True).ok
    found = outcomes(studio.verify(document(table("whole"), table("plain"), table("secured")), url))
    assert found == {"whole.id.required": "pass", "plain.id.required": "pass", "secured.id.required": "error"}


def test_a_draft_says_so_too(postgres, url):
    with pytest.raises(studio.StudioError, match="no rows of secured"):
        studio.draft(url, ["invoked"])
    show_one_row(postgres)
    with pytest.warns(UserWarning, match="invoked: Row-level security applies to secured"):
        studio.draft(url, ["invoked", "plain"])
