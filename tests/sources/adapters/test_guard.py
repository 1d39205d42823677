"""Each engine's own ways to reach files, the network and settings. The SQL is only read here, and never sent."""

import pytest

from studio.errors import StudioError
from studio.sources.sql.rule_queries import check_query

REFUSED = {
    "sqlite": ["SELECT load_extension('x')", "SELECT 1 FROM pragma_database_list", "SELECT 1 FROM fsdir('/')"],
    "mysql": [
        "SELECT LENGTH(LOAD_FILE('/x'))",
        "SELECT 1 INTO OUTFILE '/x'",
        "SELECT @a := 1",
        "SELECT @@port",
        "SELECT /*+ SET_VAR(sql_mode = '') */ 1",
        "SELECT SLEEP(9)",
        "SELECT GET_LOCK('a', 1)",
        "SELECT other.f(1)",
        "SELECT COUNT(*) FROM mysql.user",
        "SELECT 1 FROM t LOCK IN SHARE MODE",
    ],
    "trino": [
        "SELECT 1 FROM TABLE(pg.system.query(query => 'DELETE FROM t'))",
        "SELECT COUNT(*) FROM system.runtime.queries",
        "WITH FUNCTION f() RETURNS int RETURN 1 SELECT f()",
        "SELECT ai_gen('a')",
    ],
    "snowflake": [
        "SELECT COUNT(*) FROM @stage/x",
        "SELECT COUNT(*) FROM '@stage/x'",
        "SELECT SYSTEM$SEND_EMAIL('a', 'b', 'c', 'd')",
        "SELECT IDENTIFIER('f')(1)",
        "SELECT 1 FROM TABLE('x')",
        "SELECT 1 FROM TABLE(RESULT_SCAN(-1))",
        "SELECT s.NEXTVAL",
        "SELECT SNOWFLAKE.CORTEX.SENTIMENT('a')",
        "SELECT LENGTH(GET_PRESIGNED_URL('a', 'b'))",
    ],
    "bigquery": [
        "SELECT 1 FROM EXTERNAL_QUERY('a', 'b')",
        "SELECT `p.d.remote`(1)",
        "SELECT SAFE.d.remote(1)",
        "SELECT AI.GENERATE_INT('a')",
        "SELECT 1 FROM ML.PREDICT(MODEL a, TABLE b)",
        "SELECT COUNT(*) FROM `region-us`.INFORMATION_SCHEMA.JOBS",
        "EXPORT DATA OPTIONS (uri = 'x') AS SELECT 1",
    ],
    "sqlserver": [
        "SELECT 1 FROM OPENROWSET(BULK 'x', SINGLE_BLOB) a",
        "SELECT 1 FROM OPENQUERY(a, 'b')",
        "SELECT 1 FROM linked.db.dbo.t",
        "SELECT 1 FROM t WITH (TABLOCKX)",
        "SELECT 1 FROM sys.dm_os_file_exists('x')",
        "SELECT dbo.f(1)",
        "SELECT 1 AS a INTO other",
        "SELECT 1 EXEC xp_cmdshell 'x'",
        "SELECT NEXT VALUE FOR s",
    ],
}
ALLOWED = {
    "sqlite": "SELECT COUNT(*) FROM t, json_each(t.tags) WHERE julianday('now') - julianday(seen) > 1",
    "mysql": "SELECT COUNT(*) FROM t, JSON_TABLE(tags, '$[*]' COLUMNS(a INT PATH '$')) j WHERE IFNULL(a, 0) > 1",
    "trino": "SELECT COUNT_IF(any_match(tags, x -> x > 1)) FROM hive.sales.t CROSS JOIN UNNEST(tags) AS u(a)",
    "snowflake": "SELECT COUNT(*) FROM t, LATERAL FLATTEN(input => tags) f WHERE f.value:a::int > 1",
    "bigquery": "SELECT COUNTIF(SAFE.LOG(a) > 1 AND NET.HOST(b) = 'a') FROM `p.d.t`, UNNEST(tags) AS a",
    "sqlserver": "SELECT COUNT(*) FROM t WITH (NOLOCK) CROSS APPLY OPENJSON(tags) WHERE ISNULL(a, 0) > 1",
}


@pytest.mark.parametrize(("engine", "sql"), [(engine, sql) for engine, listed in REFUSED.items() for sql in listed])
def test_refused(engine, sql):
    with pytest.raises(StudioError):
        check_query(sql, engine, has_column=False)


@pytest.mark.parametrize("engine", ALLOWED)
def test_ordinary_sql_is_allowed(engine):
    assert check_query(ALLOWED[engine], engine, has_column=False) is None
