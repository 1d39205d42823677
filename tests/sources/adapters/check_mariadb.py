"""Run by `.ci/checks/mariadb`."""

import random
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pymysql
import pytest

import studio
from studio.errors import Cancelled, ConnectionFailed, PasswordNeeded, QueryFailed
from studio.sources import ForeignKey, Job, open_source
from studio.sources.adapters.mysql import MySqlSession
from studio.sources.soda_file import open_soda_file
from tests.sources.adapters import rows
from tests.sources.adapters.conformance import Conformance
from tests.support.contracts import contract, outcomes
from tests.support.mariadb import MariaDbServer
from tests.support.postgres import free_port, stopped

PASSWORD = "s3cr/t@ü#"


@pytest.fixture(scope="module")
def server():
    with MariaDbServer() as server:
        server.run("CREATE DATABASE conformance")
        server.run(*rows.statements("mysql"), database="conformance")
        server.run(f"CREATE USER reader@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'")
        server.run("GRANT SELECT ON conformance.depots TO reader@'127.0.0.1'")
        # Settings that would change results if they reached our sessions.
        server.run("SET GLOBAL time_zone = '+09:00', GLOBAL default_regex_flags = 'MULTILINE'")
        server.run("SET GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,ONLY_FULL_GROUP_BY,HIGH_NOT_PRECEDENCE'")
        yield server


@pytest.fixture
def database(server):
    def make(*statements):
        name = f"test_{uuid.uuid4().hex[:8]}"
        server.run("SET sql_mode = ''", f"CREATE DATABASE {name}", f"USE {name}", *statements)
        return server.url(name)

    return make


class TestMariaDb(Conformance):
    orphan_towns = ()
    unwritten = ("median",)

    quote = "`"

    @pytest.fixture(scope="class")
    @classmethod
    def place(cls, server):
        return server.url("conformance")


def test_history_has_the_days_of_the_servers_own_zone(database):
    url = database(
        "CREATE TABLE t (seen datetime, a int)",
        "INSERT INTO t VALUES (DATE(NOW() + INTERVAL 9 HOUR) - INTERVAL 1 HOUR, NULL)",
    )
    (rule,) = studio.history(
        contract("schema: [{name: t, properties: [{name: a, required: true}]}]"), url, days=2
    ).rules
    assert (rule.of_table.timezone, [day.value for day in rule.days]) == ("Etc/GMT-9", [0, 1])


def test_the_catalog(database):
    url = database(
        "CREATE TABLE shops (region int, code int, PRIMARY KEY (code, region)) COMMENT 'Where we sell'",
        """CREATE TABLE `Line Items` (
            id bigint unsigned PRIMARY KEY, region int, code int, size enum('S', 'it''s') NOT NULL COMMENT 'Größe',
            qty int CHECK (qty > 0), extra json, sku varchar(9) UNIQUE, CHECK (qty < 100),
            FOREIGN KEY (code, region) REFERENCES shops (code, region))""",
        "CREATE VIEW sizes AS SELECT size FROM `Line Items`",
    )
    with open_source(url).session() as session:
        own = {entry.name: (entry.kind, entry.comment) for entry in session.tables() if entry.schema == session.schema}
        table = session.describe(session.schema, ["line items"])["Line Items"]
        keys = session.constraints(session.schema, ["Line Items", "shops"])
    assert own == {"shops": ("table", "Where we sell"), "Line Items": ("table", None), "sizes": ("view", None)}
    size = table.column("size")
    assert (size.labels, size.nullable, size.comment) == (("S", "it's"), False, "Größe")
    assert (table.column("id").type.name, table.column("extra").type.name) == ("ubigint", "json")
    assert keys["shops"].primary_key == ("code", "region")
    assert keys["Line Items"].unique == (("sku",),)
    assert keys["Line Items"].foreign_keys == (ForeignKey(("code", "region"), "shops", ("code", "region")),)
    assert sorted(keys["Line Items"].checks) == ["`qty` < 100", "`qty` > 0"]


def test_every_type_drafts_and_verifies_clean(database):
    values = {
        "tinyint(1)": 1,
        "int(5) zerofill": 7,
        "bigint unsigned": 2**64 - 1,
        "mediumint": -1,
        "year": 2024,
        "float": 0.1,
        "double": 1e300,
        "decimal(30,10)": 1.5,
        "bit(3)": 5,
        "char(4)": "'a'",
        "tinytext": "'é'",
        "varchar(9) CHARACTER SET latin1": "'é'",
        "binary(2)": "0xFFFE",
        "blob": "0xFF",
        "set('a','b')": "'a,b'",
        "enum('A','b')": "'b'",
        "json": "'[1]'",
        "date": "'0000-00-00'",
        "time(3)": "'100:00:00'",
        "inet6": "'::1'",
        "datetime(6)": "NOW()",
        "timestamp": "NOW()",
        "uuid": "UUID()",
        "point": "POINT(1, 2)",
    }
    columns = ", ".join(f"c{index} {type_}" for index, type_ in enumerate(values))
    row = ", ".join(map(str, values.values()))
    url = database(f"CREATE TABLE t ({columns})", f"INSERT INTO t SELECT {row} FROM seq_1_to_120")
    draft = studio.draft(url)
    assert draft.data["servers"][0]["type"] == "mysql"
    report = studio.verify(draft)
    assert [(r.id, r.message) for r in report.results if r.outcome != "pass"] == []
    assert sum(r.kind == "nulls" for r in report.results) >= len(values) - 1


def test_long_texts_that_differ_only_at_the_end_are_not_duplicates(database):
    url = database(
        "CREATE TABLE t (body text)", "INSERT INTO t SELECT CONCAT(REPEAT('x', 5000), seq % 3) FROM seq_1_to_4"
    )
    report = studio.verify(contract("schema: [{name: t, properties: [{name: body, unique: true}]}]"), url)
    assert [result.value for result in report.failures] == [1]


def test_a_relationship_on_long_text_with_no_index_does_not_scan_for_each_row(database):
    url = database(
        *(
            f"CREATE TABLE {name} (k text) SELECT CONCAT('k', seq) AS k FROM seq_{low}_to_100005"
            for name, low in {"p": 6, "c": 1}.items()
        )
    )
    report = studio.verify(contract("schema: [{name: c, properties: [{name: k, relationships: [{to: p.k}]}]}]"), url)
    assert [result.value for result in report.failures] == [5]


def test_times_in_text_compare_as_instants(database):
    stamps = "('2024-01-01T01:00:00+02:00'), ('2024-01-01T00:00:00Z'), ('2023-12-31T20:30:00-03:30')"
    url = database("CREATE TABLE t (stamp varchar(40))", f"INSERT INTO t VALUES {stamps}")
    promised = """
        schema:
          - name: t
            properties:
              - name: stamp
                logicalType: timestamp
                logicalTypeOptions: {format: "yyyy-MM-dd'T'HH:mm:ssXXX", minimum: '2024-01-01T00:00:00Z'}
    """
    report = studio.verify(contract(promised), url)
    assert [(r.kind, r.value) for r in report.results if r.outcome != "pass"] == [("bound", 1)]


def test_a_session_only_reads_and_sees_one_snapshot(server, database):
    url = database("CREATE TABLE t (a int)", "CREATE TABLE plain (a int) ENGINE = MyISAM")
    with open_source(url).session() as session:
        session.rows("SELECT COUNT(*) FROM t")
        server.run("INSERT INTO t VALUES (1)", database=session.schema)
        for statement in ("INSERT INTO t VALUES (2)", "INSERT INTO plain VALUES (2)"):
            with pytest.raises(QueryFailed, match="READ ONLY"):
                session.rows(statement)
        assert session.rows("SELECT COUNT(*) FROM t") == [(0,)]
        with pytest.raises(QueryFailed, match="READ ONLY"):
            session.rows("DROP TABLE t")


def test_cancel_leaves_nothing_on_the_server(server):
    def running():
        return server.run("SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE 'SELECT MAX%'")[0][0]

    job = Job()
    with open_source(server.url("conformance")).session(job) as session, ThreadPoolExecutor(1) as pool:
        answer = pool.submit(session.rows, Conformance.endless)
        while not running():
            assert not answer.done()
        job.cancel()
        with pytest.raises(Cancelled):
            answer.result(60)
        assert not running()


def test_a_locked_table_is_an_error_and_no_hang(server, database):
    url = database("CREATE TABLE t (a int)")
    with open_source(url).session(timeout=1) as session, closing(server.connect(session.schema)) as other:
        other.cursor().execute("LOCK TABLES t WRITE")
        with pytest.raises(QueryFailed) as failure:
            session.rows("SELECT COUNT(*) FROM t")
    assert not failure.value.own_fault


def test_a_lost_connection_is_not_replaced_by_one_that_sees_another_state(server):
    with open_source(server.url("conformance")).session() as session:
        server.run(f"KILL {session.rows('SELECT CONNECTION_ID()')[0][0]}")
        for _ in range(2):
            with pytest.raises(QueryFailed, match="was lost"):
                session.rows("SELECT 1")


REQUIRED = "schema: [{name: t, properties: [{name: a, required: true}], quality: [%s]}]"
COUNT_OTHER = "{id: other, type: sql, query: 'SELECT COUNT(*) FROM other', mustBe: 2}"


@pytest.mark.parametrize("name", ["t", "other"])
def test_a_swap_during_a_run_gives_a_committed_state(server, database, monkeypatch, name):
    """The new table is loaded after the run began, and takes the name if the run lets it."""
    url = database(*(f"CREATE TABLE {each} (a int) SELECT NULL AS a UNION SELECT 1" for each in ("t", "other")))
    schema, execute = url.rpartition("/")[2], MySqlSession.execute
    server.run("CREATE TABLE new LIKE t", "CREATE TABLE first (a int)", database=schema)
    swap = ["INSERT INTO new SELECT * FROM t", "SET lock_wait_timeout = 1"]

    def watched(session, sql, limit):
        if "COUNT(" in sql and swap:
            execute(session, "SELECT * FROM first", None)
            with suppress(pymysql.OperationalError):
                server.run(*swap, f"RENAME TABLE {name} TO old, new TO {name}", database=schema)
            swap.clear()
        return execute(session, sql, limit)

    monkeypatch.setattr(MySqlSession, "execute", watched)
    assert outcomes(studio.verify(contract(REQUIRED % COUNT_OTHER), url)) == {"t.a.required": "fail", "other": "pass"}


def test_no_verdict_that_no_committed_state_had(server, database):
    url = database(*(f"CREATE TABLE {each} (a int) SELECT NULL AS a UNION SELECT 1" for each in ("t", "other")))
    chance, done = random.Random(1), threading.Event()

    def load():
        while not done.is_set():
            name = chance.choice(["t", "other"])
            swap = ["CREATE TABLE new LIKE t", "INSERT INTO new VALUES (NULL), (1)"]
            swap += [f"RENAME TABLE {name} TO old, new TO {name}", "DROP TABLE old"]
            rebuild = [f"ALTER TABLE {name} MODIFY a int, ALGORITHM = COPY"]
            server.run(*chance.choice([swap, rebuild]), database=url.rpartition("/")[2])

    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load)
        try:
            seen = [outcomes(studio.verify(contract(REQUIRED % COUNT_OTHER), url)) for _ in range(60)]
        finally:
            done.set()
        loading.result()
    assert [each for each in seen if each != {"t.a.required": "fail", "other": "pass"}] == []


def test_a_finished_contract_frees_its_tables_and_a_locked_one_spares_the_others(server, database):
    url = database("CREATE TABLE t (a int) SELECT 1 AS a", "CREATE TABLE other (a int) SELECT 1 AS a")
    with open_source(url).session() as session:
        session.consistently(lambda: session.describe(session.schema, ["t"]) and session.rows("SELECT * FROM t"))
        server.run("SET lock_wait_timeout = 1", "ALTER TABLE t COMMENT 'free'", database=session.schema)
    with closing(server.connect(session.schema)) as other:
        other.cursor().execute("LOCK TABLES other WRITE")
        found = outcomes(studio.verify(contract(REQUIRED % COUNT_OTHER), url, timeout=3))
    assert found == {"t.a.required": "pass", "other": "error"}


def test_the_servers_zone_and_limits_stand_unless_the_user_asks(server):
    server.run(
        "CREATE USER limited@'127.0.0.1' WITH MAX_STATEMENT_TIME 2", "GRANT SELECT ON *.* TO limited@'127.0.0.1'"
    )

    def settings(**asked):
        with open_source(server.url("conformance", "limited")).session(**asked) as session:
            return session.timezone, *session.rows("SELECT @@time_zone, @@max_statement_time")[0]

    assert settings() == ("+09:00", "+09:00", 2)
    assert settings(timezone="UTC", timeout=10) == ("UTC", "+00:00", 15)


def test_an_error_quotes_no_row(database):
    url = database("CREATE TABLE t (a text) SELECT 'Zelda (Quux' AS a")
    rule = """{type: sql, query: "SELECT COUNT(*) FROM t WHERE %s", mustBe: 0}"""
    for test in ("EXTRACTVALUE('<a/>', a) = 1", "CAST(LENGTH(a) AS UNSIGNED) * 9223372036854775807 > 0"):
        (error,) = studio.verify(contract(REQUIRED % (rule % test)), url).errors
        assert "quux" not in error.message.lower()


def test_regexp_gives_what_the_server_does(server, database):
    url = database("CREATE TABLE t (a text)", "INSERT INTO t VALUES ('Zelda (Quux'), ('zed'), ('Amy'), (NULL)")
    rule = """{type: sql, query: "SELECT COUNT(*) FROM t WHERE %s", mustBe: 9}"""
    for test, count in {"a REGEXP '^z'": 2, "a NOT RLIKE 'ed'": 2, "a REGEXP a": 2}.items():
        results = studio.verify(contract(REQUIRED % (rule % test)), url).results
        assert [each.value for each in results if each.kind == "sql"] == [count]
        assert list(server.run(f"SELECT COUNT(*) FROM t WHERE {test}", database=url.rpartition("/")[2])) == [(count,)]


def test_the_timeout_holds_when_the_server_is_silent(server):
    silence = pytest.raises(QueryFailed, match="stopped answering")
    with open_source(server.url("conformance")).session(timeout=1) as session, stopped(server.process.pid), silence:
        session.rows("SELECT 1")


def test_sql_may_not_call_a_stored_function(database):
    url = database("CREATE TABLE t (a int)", "CREATE FUNCTION peek() RETURNS int RETURN LENGTH(LOAD_FILE('/nowhere'))")
    rule = "schema: [{name: t, quality: [{type: sql, query: 'SELECT COALESCE(Peek(), 0)', mustBe: 0}]}]"
    assert "may not call `peek`" in studio.verify(contract(rule), url).errors[0].message


def test_each_way_to_give_a_password(server, monkeypatch, tmp_path):
    def names(source):
        assert "s3cr" not in source.address + repr(vars(source).get("place"))
        with source.session() as session:
            return [entry.name for entry in session.tables()]

    bare = open_source(server.url("conformance", "reader"))
    with pytest.raises(PasswordNeeded, match="needs a password"):
        names(bare)
    with pytest.raises(PasswordNeeded, match="refused the password") as refusal:
        names(bare.with_login(None, "wrong-one"))
    assert "wrong-one" not in str(refusal.value)
    assert names(bare.with_login(None, PASSWORD)) == ["depots"]
    assert names(open_source(server.url("conformance", "reader:s3cr%2Ft@%C3%BC%23"))) == ["depots"]

    monkeypatch.setenv("SECRET", PASSWORD)
    place = f"host: 127.0.0.1, port: {server.port}, database: conformance"
    (tmp_path / "soda.yml").write_text(
        f"type: mysql\nconnection: {{{place}, user: reader, password: '${{env.SECRET}}'}}"
    )
    assert names(open_soda_file(tmp_path / "soda.yml")) == ["depots"]

    (tmp_path / ".my.cnf").write_text("[client]\nuser = nobody\npassword = other\n")
    monkeypatch.setenv("MYSQL_PWD", PASSWORD)
    assert names(bare) == ["depots"]


def test_connection_failures_name_their_cause(server):
    for url, cause in {
        server.url("nowhere"): "Unknown database",
        f"mysql://127.0.0.1:{free_port()}/a": "No server",
    }.items():
        with pytest.raises(ConnectionFailed, match=cause), open_source(url).session():
            pass


@pytest.mark.parametrize(
    ("parent", "child", "orphans"),
    [
        ("varchar(9) COLLATE utf8mb4_general_ci", "varchar(9) COLLATE utf8mb4_general_ci", 1),
        ("varchar(9) COLLATE utf8mb4_general_ci", "text COLLATE utf8mb4_unicode_ci", 1),
        ("text COLLATE latin1_swedish_ci", "varchar(9) COLLATE utf8mb4_bin", 1),
        ("varchar(9) COLLATE utf8mb4_nopad_bin", "varchar(9) COLLATE utf8mb4_general_ci", 3),
    ],
)
def test_keys_match_by_the_parents_collation(database, parent, child, orphans):
    url = database(
        f"CREATE TABLE p (k {parent})",
        f"CREATE TABLE c (k {child})",
        "INSERT INTO p VALUES ('ann'), (NULL)",
        "INSERT INTO c VALUES ('ann'), ('ANN'), ('ann '), ('bob'), (NULL)",
    )
    report = studio.verify(contract("schema: [{name: c, properties: [{name: k, relationships: [{to: p.k}]}]}]"), url)
    assert report.results[-1].value == orphans, report.results[-1].message


@pytest.mark.parametrize("type_", ["datetime", "date", "timestamp NULL"])
def test_a_value_in_the_future_hides_no_dead_feed(database, type_):
    last = "2037-01-01" if type_.startswith("timestamp") else "9999-12-31 23:59:59"
    values = f"('2020-01-01'), ('{last}'), (NOW() + INTERVAL 3 DAY), ('0000-00-00'), (NULL)"
    url = database(f"CREATE TABLE t (at {type_})", f"INSERT INTO t VALUES {values}")
    column = "{name: at, logicalTypeOptions: {defaultTimezone: America/Denver}}"
    levels = ", ".join(f"{{property: {name}, value: 1, unit: d, element: t.at}}" for name in ("latency", "retention"))
    report = studio.verify(contract(f"schema: [{{name: t, properties: [{column}]}}]\nslaProperties: [{levels}]"), url)
    newest, oldest = report.results[-2:]
    assert newest.outcome == "fail" and "2 values are in the future" in newest.message
    # A zero TIMESTAMP is the start of 1970, and any other zero date has no age.
    assert oldest.value > 20_000 if type_.startswith("timestamp") else "1 value is before" in oldest.message
