"""Run by `.ci/checks/trino`, on a coordinator and a separate worker."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import studio
from studio.errors import Cancelled, ConnectionFailed, QueryFailed
from studio.sources import Job, open_source
from tests.sources.adapters import rows
from tests.sources.adapters.conformance import Conformance
from tests.support.contracts import contract
from tests.support.postgres import free_port
from tests.support.trino import TrinoServer

# A child's `ru_maxrss` starts at its parent's size, so the command reports its own peak.
WITH_PEAK = """
import atexit, sys
from studio.cli import main
atexit.register(lambda: sys.stderr.write(open("/proc/self/status").read()))
main()
"""
LINEITEM = """
schema:
  - name: lineitem
    properties:
      - {name: orderkey, primaryKey: true, primaryKeyPosition: 1, relationships: [{to: orders.orderkey}]}
      - {name: linenumber, primaryKey: true, primaryKeyPosition: 2}
      - {name: quantity, logicalType: number, logicalTypeOptions: {minimum: 1, maximum: 49}}
      - {name: shipmode, logicalType: string, required: true, logicalTypeOptions: {pattern: '^[A-Z ]+$'}}
"""


@pytest.fixture(scope="module")
def server():
    with TrinoServer(worker=True) as server:
        server.run("CREATE SCHEMA memory.conformance", *rows.statements("trino", "memory.conformance"))
        yield server


class TestTrino(Conformance):
    patience = 10

    @pytest.fixture(scope="class")
    @classmethod
    def place(cls, server):
        return server.url("memory/conformance")


def test_a_draft_of_tpch_verifies_clean(server):
    draft = studio.draft(server.url("tpch/tiny"))
    assert len(draft.data["schema"]) == 8
    report = studio.verify(draft)
    assert [(r.id, r.message) for r in report.results if r.outcome != "pass"] == []
    assert sum(r.kind not in ("type", "schema") for r in report.results) > 50


def test_our_memory_does_not_grow_with_the_data(server, tmp_path):
    assert sorted(server.run("SELECT coordinator FROM system.runtime.nodes")) == [(False,), (True,)]
    contract(LINEITEM).save(tmp_path / "lineitem.odcs.yaml")
    peaks = {}
    for schema, expected_rows in {"tiny": 60_175, "sf1": 6_001_215}.items():
        arguments = ["verify", tmp_path, "--db", server.url(f"tpch/{schema}"), "--format", "json"]
        done = subprocess.run([sys.executable, "-c", WITH_PEAK, *arguments], capture_output=True, text=True)
        results = json.loads(done.stdout)["results"]
        ((too_many,),) = server.run(f"SELECT COUNT(*) FROM tpch.{schema}.lineitem WHERE quantity = 50")
        wrong = [(r["value"], r["rows"]) for r in results if r["outcome"] in ("fail", "error")]
        assert wrong == [(too_many, expected_rows)]
        peaks[schema] = int(re.search(r"VmHWM:\s*(\d+)", done.stderr)[1]) / 1024
    print(f"Peak memory in MiB: {peaks}")
    assert peaks["sf1"] < peaks["tiny"] + 5


def test_without_a_catalog_all_are_browsed(server):
    with open_source(server.url()).session() as session:
        found = {(entry.schema, entry.name) for entry in session.tables()}
    assert {("tpch.tiny", "nation"), ("memory.conformance", "depots")} <= found
    draft = studio.draft(server.url(), ["tpch.tiny.region"])
    assert [draft.data["servers"][0][key] for key in ("catalog", "schema")] == ["tpch", "tiny"]
    counted = "SELECT COUNT(*) FROM {object} JOIN nation USING (regionkey)"
    rule = contract(f"schema: [{{name: region, quality: [{{type: sql, query: '{counted}', mustBe: 25}}]}}]")
    studio.verify(rule, server.url("memory/conformance"), schema="tpch.tiny").assert_ok()


def test_nested_and_unusual_types(server):
    server.run(
        "CREATE SCHEMA memory.types",
        """CREATE TABLE memory.types.t COMMENT 'All kinds' AS SELECT
            CAST(ROW(IF(n = 1, NULL, 'x'), n) AS ROW(zip varchar, "top floor" integer)) AS address,
            ARRAY[n, 2] AS sizes, MAP(ARRAY['a'], ARRAY[n]) AS counts, CAST('ab' AS char(4)) AS code,
            REAL '0.1' AS ratio,
            UUID() AS id, X'FF' AS raw, IPADDRESS '::1' AS ip, TIME '10:00:00+02:00' AS clock, INTERVAL '1' DAY AS span,
            IF(n = 3, NAN(), 1e0) AS score, IF(n = 1, '2024-01-01T01:00:00+02:00', '2024-01-01T00:00:00Z') AS stamp
        FROM UNNEST(SEQUENCE(1, 3)) AS s(n)""",
    )
    url = server.url("memory/types")
    draft = studio.draft(url)
    assert draft.data["schema"][0]["description"] == "All kinds"
    assert [(r.id, r.message) for r in studio.verify(draft).results if r.outcome != "pass"] == []
    promised = """
        schema:
          - name: t
            properties:
              - name: address
                logicalType: object
                properties:
                  - {name: zip, logicalType: string, required: true}
                  - {name: top floor, logicalType: integer, logicalTypeOptions: {maximum: 1}}
              - name: sizes
                logicalType: array
                logicalTypeOptions: {uniqueItems: true}
                items: {logicalType: integer, logicalTypeOptions: {minimum: 2}}
              - {name: code, logicalType: string, logicalTypeOptions: {maxLength: 2}}
              - {name: ratio, logicalType: number, logicalTypeOptions: {maximum: 0.1}}
              - {name: score, logicalType: number, logicalTypeOptions: {minimum: 0}}
              - {name: clock, logicalType: time, logicalTypeOptions: {maximum: '09:00:00'}}
              - name: stamp
                logicalType: timestamp
                logicalTypeOptions: {format: "yyyy-MM-dd'T'HH:mm:ssXXX", minimum: '2024-01-01T00:00:00Z'}
    """
    report = studio.verify(contract(promised), url)
    assert [result.message for result in report.errors] == []
    assert sorted((r.kind, r.value) for r in report.failures) == [
        ("bound", 1), ("bound", 1), ("bound", 1), ("bound", 2), ("nulls", 1), ("uniqueItems", 1),
    ]  # fmt: skip


def test_a_session_only_reads(server):
    with open_source(server.url("memory/conformance")).session() as session:
        for _ in range(2):
            with pytest.raises(QueryFailed, match=r"(?i)read.only"):
                session.rows("INSERT INTO depots VALUES (3, 'Nice')")
        assert session.rows("SELECT COUNT(*) FROM depots") == [(2,)]


def test_cancel_leaves_nothing_on_the_server(server):
    def state():
        ours = "system.runtime.queries WHERE query LIKE 'SELECT MIN(comment)%'"
        return server.run(f"SELECT state FROM {ours} ORDER BY created DESC LIMIT 1")

    job, source = Job(), open_source(server.url("tpch/sf1000"))
    with source.session(job, timeout=120) as session, ThreadPoolExecutor(1) as pool:
        answer = pool.submit(session.rows, "SELECT MIN(comment) FROM lineitem")
        while state() != [("RUNNING",)]:
            assert not answer.done()
        job.cancel()
        with pytest.raises(Cancelled):
            answer.result(60)
    assert state() == [("FAILED",)]


def test_failures_name_their_cause_and_no_password(server):
    causes = {
        f"trino://127.0.0.1:{free_port()}/tpch": "No server answers",
        server.url("tpch").replace("test@", "test:hunter2@"): "does not speak https",
        server.url("tpch?http_scheme=http").replace("test@", "test:hunter2@"): "only over https",
    }
    for url, cause in causes.items():
        with pytest.raises(ConnectionFailed, match=cause) as failure, open_source(url).session():
            pass
        assert "hunter2" not in str(failure.value)
    with pytest.raises(QueryFailed, match="nowhere"):
        studio.draft(server.url("nowhere/a"))


def test_an_error_quotes_no_row_and_rules_run_in_the_zone_asked_for(server):
    server.run("CREATE TABLE memory.conformance.people AS SELECT 'Zelda Quux' AS name")
    rules = """
    schema:
      - name: people
        quality:
          - {id: hour, type: sql, query: "SELECT HOUR(FROM_UNIXTIME(0))", mustBe: 9}
          - {type: sql, query: "SELECT COUNT(FAIL(name)) FROM people", mustBe: 0}
          - {type: sql, query: "SELECT COUNT(CAST(name AS integer)) FROM people", mustBe: 0}
          - {type: sql, query: "SELECT COUNT(AT_TIMEZONE(NOW(), name)) FROM people", mustBe: 0}
    """
    report = studio.verify(contract(rules), server.url("memory/conformance"), timezone="Asia/Tokyo")
    assert len(report.errors) == 3 and not report.failures
    assert not any("Quux" in each.message for each in report.errors)
