import sqlite3
from contextlib import closing

import pytest

import studio
from studio.errors import ConnectionFailed, QueryFailed
from studio.sources import Constraints, ForeignKey, open_source
from tests.support.contracts import contract


@pytest.fixture
def database(tmp_path):
    def make(script):
        path = tmp_path / "shop #1?.db"
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
        return path

    return make


def wrong(report):
    return {
        (r.column, r.kind): r.value if r.outcome == "fail" else r.message for r in report.results if r.outcome != "pass"
    }


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(ConnectionFailed, match="There is no file"), open_source(f"sqlite:///{tmp_path}/a.db").session():
        pass
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_or_locked_file_says_so(database):
    path = database("CREATE TABLE t (a)")
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(ConnectionFailed, match="Another program"), open_source(path).session(timeout=0.05):
            pass
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(ConnectionFailed, match="malformed"), open_source(path).session():
        pass


def test_a_session_only_reads_and_sees_one_snapshot(database, tmp_path):
    path = database("PRAGMA journal_mode = WAL; CREATE TABLE t (a)")
    with open_source(path).session() as session, closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("INSERT INTO t VALUES (1)")
        for statement in ("DELETE FROM t", f"ATTACH '{tmp_path}/other.db' AS other"):
            with pytest.raises(QueryFailed):
                session.rows(statement)
        assert session.rows("SELECT COUNT(*) FROM t") == [(0,)]
    assert not (tmp_path / "other.db").exists()


def test_keys_and_checks(database):
    path = database("""
        CREATE TABLE Shops (region INT, code INT, PRIMARY KEY (code, region));
        CREATE TABLE items (
            id INTEGER PRIMARY KEY, a INT, b INT, -- CHECK (no)
            "check" TEXT DEFAULT 'CHECK (no)' check ("check" IN (')', 'b')) UNIQUE,
            FOREIGN KEY (a, b) REFERENCES shops, CONSTRAINT small CHECK(a < (b + 1)));
        CREATE UNIQUE INDEX partial ON items (a) WHERE b > 0;
        CREATE UNIQUE INDEX computed ON items (b, ABS(a));
        CREATE VIRTUAL TABLE search USING fts5(body);
        CREATE TABLE gone (a); CREATE VIEW broken AS SELECT a FROM gone; DROP TABLE gone""")
    with open_source(path).session() as session:
        assert [entry.name for entry in session.tables()] == ["Shops", "broken", "items", "search"]
        assert list(session.describe("main", ["broken", "ITEMS"])) == ["items"]
        assert session.constraints("main", ["items"])["items"] == Constraints(
            ("id",),
            (("check",),),
            (ForeignKey(("a", "b"), "Shops", ("code", "region")),),
            ("\"check\" IN (')', 'b')", "a < (b + 1)"),
        )


def test_a_value_that_is_not_of_its_columns_type_is_counted(database):
    path = database("""
        CREATE TABLE t (qty INTEGER, seen TEXT, ok INTEGER, body TEXT);
        INSERT INTO t VALUES (1, '2024-01-01T10:00:00Z', 1, '{}'), ('', '2024-02-30', 2, '{'), (1.5, 'now', 0, NULL),
                             (NULL, '2024-01-01 12:00', NULL, '{}'), (2, '10:00', 0, '{}')""")
    promised = """
        schema:
          - name: t
            properties:
              - {name: qty, logicalType: integer, required: true, logicalTypeOptions: {minimum: 0}}
              - {name: seen, logicalType: timestamp}
              - {name: ok, logicalType: boolean}
              - {name: body, logicalType: object}
    """
    assert wrong(studio.verify(contract(promised), path)) == {
        ("qty", "type"): 2,
        ("qty", "nulls"): 1,
        ("qty", "bound"): 1,
        ("seen", "type"): 3,
        ("ok", "type"): 1,
        ("body", "type"): 1,
    }


def test_times_compare_as_times_however_they_are_stored(database):
    path = database("""
        CREATE TABLE t (seen DATETIME);
        INSERT INTO t VALUES ('2024-01-01T09:00:00'), ('2024-01-01 12:00:00+03:00'), (1704099600), (2460310.875),
                             ('2024-01-01 09:00:01')""")
    bounds = "{minimum: '2024-01-01T09:00:00', maximum: '2024-01-01T09:00:00'}"
    promised = (
        f"schema: [{{name: t, properties: [{{name: seen, logicalType: timestamp, logicalTypeOptions: {bounds}}}]}}]"
    )
    assert [result.value for result in studio.verify(contract(promised), path).failures] == [1]


def test_a_view_with_computed_columns_drafts_by_its_values(database):
    path = database(
        "CREATE TABLE t (a INT); INSERT INTO t VALUES (1); CREATE VIEW v AS SELECT a + 1 AS n, a / 2.0 AS x FROM t"
    )
    draft = studio.draft(path, ["v"])
    assert [column["logicalType"] for column in draft.data["schema"][0]["properties"]] == ["integer", "number"]
    assert "servers" not in draft.data
    assert wrong(studio.verify(draft, path)) == {}


def test_a_misspelt_quoted_name_is_an_error_and_not_text(database):
    path = database("CREATE TABLE t (amount INT); INSERT INTO t VALUES (NULL)")
    rule = """schema: [{name: t, quality: [{type: sql, query: 'SELECT COUNT("amuont") FROM t', mustBe: 0}]}]"""
    assert "amuont" in studio.verify(contract(rule), path).errors[0].message


def test_a_pattern_that_backtracks_without_end_elsewhere_ends(database):
    path = database(f"CREATE TABLE t (a TEXT); INSERT INTO t VALUES ('{'a' * 200}!')")
    rule = "schema: [{name: t, properties: [{name: a, logicalType: string, logicalTypeOptions: {pattern: '^(a+)+$'}}]}]"
    assert wrong(studio.verify(contract(rule), path)) == {("a", "invalid"): 1}


def test_a_text_too_long_for_the_matcher_is_no_mismatch(database):
    path = database("CREATE TABLE t (a TEXT); INSERT INTO t VALUES (HEX(ZEROBLOB(600000))), ('short')")
    column = "{name: a, logicalType: string, logicalTypeOptions: {pattern: '^(?:(?!--).)*$'}}"
    report = studio.verify(contract(f"schema: [{{name: t, properties: [{column}]}}]"), path)
    assert report.results[-1].outcome == "error" and "too long" in report.results[-1].message
