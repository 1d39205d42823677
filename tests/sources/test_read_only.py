"""A contract's SQL only reads tables, even for a superuser. All that these queries name is the test's own."""

import tracemalloc

import pytest

import studio
from studio.errors import StudioError
from studio.sources import open_source
from studio.sources.sql.rule_queries import check_query
from tests.support.measuring import document, sql_rule

ANYWHERE = [
    "DELETE FROM t",
    "SELECT 1; DELETE FROM t",
    "SELECT 1; SELECT 2",
    "COMMIT",
    "WITH gone AS (DELETE FROM t RETURNING *) SELECT COUNT(*) FROM gone",
    "SELECT 1 INTO copied",
    "SELECT id FROM t FOR UPDATE",
    "SELECT nextval('numbers')",
    "SELECT length(current_setting('search_path'))",
    "SELECT COUNT(*) FROM pg_settings",
    "COPY t TO '@folder/out.csv'",
    "EXPLAIN ANALYZE DELETE FROM t",
    "SELECT ${SECOND}",
]
ON = {
    "postgres": [
        "SELECT length(pg_read_file('PG_VERSION'))",
        "SELECT length(pg_catalog.\"pg_read_file\"/**/('PG_VERSION'))",
        "SELECT length(('PG_VERSION'::text).pg_read_file)",
        "SELECT length(f.pg_read_file) FROM unnest(ARRAY['PG_VERSION']) f",
        "SELECT ('PG_VERSION'::text).lo_import",
        "SELECT COUNT(*) FROM pg_ls_dir('.')",
        "SELECT COUNT(*) FROM t, LATERAL pg_stat_file('PG_VERSION')",
        "SELECT COUNT(*) FROM t WHERE set_config('statement_timeout', '0', false) = ''",
        "SELECT length(query_to_xml('SELECT 1', true, true, '')::text)",
        "SELECT COUNT(*) FROM ts_stat('SELECT NULL::tsvector')",
        "SELECT pg_terminate_backend(pg_backend_pid())",
        "SELECT pg_try_advisory_lock(1)",
        "SELECT COUNT(*) FROM pg_catalog.pg_hba_file_rules",
        "SELECT COUNT(*) FROM pg_shadow",
        "SELECT COUNT(*) FROM information_schema.user_mapping_options",
        "SELECT peek('PG_VERSION')",
        "SELECT COUNT(*) FROM t WHERE ('PG_VERSION'::text).PEEK > 0",
    ],
    "duckdb": [
        "SELECT COUNT(*) FROM read_csv('@folder/own.csv')",
        "SELECT COUNT(*) FROM '@folder/own.csv'",
        "SELECT COUNT(*) FROM t, LATERAL read_text('@folder/own.csv')",
        "SELECT COUNT(*) FROM system.main.glob('@folder/*')",
        "SELECT COUNT(*) FROM query('SELECT 1')",
        "SELECT COUNT(*) FROM query_table('t')",
        "SELECT COUNT(*) FROM enable_logging()",
        "SELECT COUNT(*) FROM duckdb_secrets()",
        "SELECT length(('threads').current_setting())",
        "SELECT COUNT(*) FROM (SUMMARIZE '@folder/own.csv')",
        "ATTACH '@folder/new.duckdb'",
    ],
}


def run(db, queries, **options):
    rules = [sql_rule(f"q{number}", query) for number, query in enumerate(queries)]
    return studio.verify(document({"name": "t", "quality": rules}), db.url, **options).results


def test_what_reaches_beyond_the_data_is_refused_before_it_is_sent(db, tmp_path):
    db.run("CREATE TABLE t AS SELECT 1 AS id; CREATE SEQUENCE numbers")
    if db.engine == "postgres":
        db.run("CREATE FUNCTION peek(text) RETURNS int LANGUAGE sql AS 'SELECT length(pg_read_file($1))'")
    (tmp_path / "own.csv").write_text("a\n1\n")
    queries = [query.replace("@folder", str(tmp_path)) for query in ANYWHERE + ON[db.engine]]

    results = run(db, queries, variables={"SECOND": "1; DELETE FROM t"})

    for query, result in zip(queries, results, strict=True):
        assert result.outcome == "error" and result.message.startswith(("The SQL m", "A SQL rule must")), (
            query,
            result,
        )
    assert db.run("SELECT COUNT(*), nextval('numbers') FROM t") == [(1, 1)]


def test_with_no_server_named_only_what_every_engine_would_refuse_is_a_problem():
    check_query("SELECT COUNT(*) FROM {object}, jsonb_array_elements(items)", None, has_column=False)
    for query in ("SELECT COUNT(*) FROM read_csv('a.csv')", "SELECT length(pg_read_file('a'))", "DELETE FROM t"):
        with pytest.raises(StudioError, match="The SQL may"):
            check_query(query, None, has_column=False)


def test_honest_sql_is_not_mistaken_for_harm(db):
    db.run("CREATE TABLE t AS SELECT 1 AS lo_value, 2 AS nextval, 'a\\''; DROP TABLE t; --' AS query")
    queries = [
        "SELECT COUNT(*) FROM t WHERE t.lo_value + nextval = 3 AND random() < 2",
        "SELECT COUNT(*) FROM t WHERE query = 'a\\''; DROP TABLE t; --' /* pg_read_file('x') */",
        "SELECT COUNT(*) FROM t WHERE query = E'a\\\\''; DROP TABLE t; --'",
        "SELECT COUNT(*) FROM generate_series(1, 1) AS n(i), unnest(ARRAY[1]) AS u(j)",
        "SELECT COUNT(*) FROM pg_catalog.pg_tables WHERE tablename = '{object}'",
    ]
    if db.engine == "postgres":
        db.run("CREATE FUNCTION one() RETURNS int STABLE LANGUAGE sql AS 'SELECT 1'")
        queries += ["SELECT one()", "SELECT sign(pg_total_relation_size('t'))"]
    assert [result.value or result.message for result in run(db, queries)] == [1] * len(queries)


@pytest.mark.parametrize("where", ["1 = 1; DELETE FROM t", "current_setting('search_path') <> ''", "id = 1) OR (1 = 1"])
def test_a_filter_is_held_to_the_same(db, where):
    db.run("CREATE TABLE t AS SELECT 1 AS id")
    with pytest.raises(StudioError, match="The SQL"):
        run(db, ["SELECT COUNT(*) FROM t"], where=where)


def test_the_session_itself_can_neither_write_nor_read_files(db, tmp_path):
    db.run("CREATE TABLE t AS SELECT 1 AS id")
    (tmp_path / "own.csv").write_text("a\n1\n")
    with open_source(db.url).session() as session:
        for sql in ["DELETE FROM t", "CREATE TABLE u (a int)", f"SELECT * FROM '{tmp_path}/own.csv'"]:
            with pytest.raises(StudioError):
                session.rows(sql)
        assert session.rows("SELECT COUNT(*) FROM t") == [(1,)]
        assert list(session.refusals(["SELECT 1; SELECT 2", "SELECT ';'"])) == ["SELECT 1; SELECT 2"]


def test_a_huge_result_stays_on_the_server(postgres):
    postgres.run("CREATE TABLE t AS SELECT 1 AS id")
    run(postgres, ["SELECT 1"])
    tracemalloc.start()
    results = run(postgres, ["SELECT generate_series(1, 10000000000)", "SELECT repeat('x', 20000000)"], timeout=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all("must return one number" in result.message for result in results) and peak < 5_000_000


def test_a_huge_result_is_never_made_in_this_process(duck):
    duck.run("CREATE TABLE t AS SELECT 1 AS id")
    results = run(duck, ["SELECT list(i) FROM range(200000000) AS r(i)", "FROM range(100000000000)"], timeout=5)
    assert [result.message.split("returned ")[-1] for result in results] == ["a value with parts.", "several rows."]


def test_an_error_does_not_quote_a_rows_value(db):
    db.run("CREATE TABLE t AS SELECT 'ann''s \"secret\" word' AS email, 987654321 AS pin")
    results = run(db, ["SELECT SUM(CAST(email AS int)) FROM t", "SELECT SUM(CAST(pin AS smallint)) FROM t"])
    said = " ".join(result.message for result in results)
    assert [result.outcome for result in results] == ["error", "error"]
    assert not any(part in said for part in ("ann", "secret", "word", "987654321")), said
