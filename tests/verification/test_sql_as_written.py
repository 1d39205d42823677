"""SQL in the engine's own dialect gives what the engine gives for that text."""

import sqlite3
from contextlib import closing

import pytest

import studio
from tests.support.measuring import by_id, document, sql_rule

TABLE = """
    CREATE EXTENSION hstore; CREATE EXTENSION pg_trgm; CREATE EXTENSION ltree;
    CREATE TYPE pair AS (a int, b int);
    CREATE TABLE t (id int, n numeric, f float8, s text, ip inet, j jsonb, k json, a int[], r int4range, p point,
        d date, at timestamptz, v tsvector, h hstore, l ltree, b bit(4), c pair, ok boolean);
    INSERT INTO t VALUES
        (1, 2.5, 2.5, 'Ann', '10.1.2.3', '{"a": {"b": 1}, "0": 5, "x.y": 2}', '{"a": [1, 2]}', '{1,2,3}', '[1,5)',
         '(0,0)', '2024-01-07', '2024-01-07 10:30:15.5Z', 'cat:1 dog:2', 'a=>1', 'top.a', '1010', (1, NULL), true),
        (2, -7, 'NaN', 'a\\b%', '10.2.0.0/16', '[1, 2, 3]', '[5]', '{}', '[5,9)', '(3,4)', '2024-03-01',
         '2024-03-01 23:00Z', 'bird:1', 'b=>2', 'top.b.c', '0001', (NULL, NULL), false),
        (3, 100, 0.5, ' é ', '::1', '{"a": null}', 'null', '{{1,2},{3,4}}', 'empty', '(1,1)', '2023-12-31',
         '2023-12-31 00:00Z', '', '', 'other', '1111', (1, 2), NULL)"""
CONDITIONS = r"""
ip <<= '10.1.0.0/16'
ip >>= '10.2.1.1' OR ip << '10.1.0.0/16'
ip && inet '10.0.0.0/8' AND NOT ip >> '10.2.1.1'
r -|- int4range(5, 6)
r &< int4range(1, 6) OR r &> '[5,6)'::int4range
r @> 2 AND 2 <@ r
p <-> point(0, 0) > 2
p ~= point '(0,0)'
p <@ circle '<(0,0),2>' AND p ?| point(0, 9)
p <<| point(0, 2) AND p |>> point(0, 0)
@-@ lseg(p, point(0, 0)) > 2
@ n > 5
|/ abs(n) > 2 AND ||/ 27 = 3
id # 1 = 0 OR ~id = -3
id<-1 OR id*-1=-2 OR id=+3
2 ^ id ^ 2 = 16
-id ^ 2 = 4
id << 1 + 1 = 8
id & 1 | 2 = 3
j -> 'a' ->> 'b' = '1'
j -> 0 = '1'
j ->> '0' = '5'
j -> -1 = '3'
j ->> 'x.y' = '2'
j -> s IS NULL
j ->> (id - 1) = '2'
j #> '{a,b}' = '1' AND j #>> ARRAY['a', 'b'] = '1'
j ? 'a' AND j ?| ARRAY['0'] AND j ?& ARRAY['a', '0']
j @? '$.a.b' OR j @@ '$[0] == 1'
id = 3 AND j #- '{0}' <> '{}'
j['a']['b'] = '1'
json_extract_path_text(k, 'a', '0') = '1'
jsonb_extract_path(j, VARIADIC ARRAY['a', 'b']) = '1'
jsonb_exists(j, 'a') AND jsonb_path_exists(j, '$.a ? (@.b > 0)')
h -> 'a' = '1' OR h ? 'b'
%% h = ARRAY['a', '1']
l ~ 'top.*{1}' OR l <@ 'top.b'
s % 'Anne' OR s <% 'zzz' OR s <<-> 'Ann' < 0.1
v @@ to_tsquery('simple', 'cat <-> dog')
v @@ !! 'cat'::tsquery
s ~~ 'A%' OR s !~~* '%a%'
s ~* '^a' AND s !~ 'n$'
s ~<~ 'B'
s ^@ 'An'
s ~ ANY (ARRAY['^A', 'é'])
s NOT LIKE ALL (ARRAY['A%', 'a%'])
s NOT ILIKE ANY (ARRAY['A%', '%n'])
s LIKE 'a\\b\%'
s NOT LIKE '%!%' ESCAPE '!'
s SIMILAR TO '(A|B)n+' OR s NOT SIMILAR TO '%[a-z]%'
s = E'a\\b%' OR s = E' \u00e9 ' OR s = E'\x41nn'
s = $$a\b%$$ OR s = $q$Ann$q$
s = U&' \00E9 '
s COLLATE "C" < 'a'
s IS NFC NORMALIZED
s IS NOT NORMALIZED
id OPERATOR(pg_catalog.+) 1 = 2
id BETWEEN SYMMETRIC 2 AND 1
id NOT BETWEEN SYMMETRIC 2 AND 1
ok IS UNKNOWN
ok IS NOT UNKNOWN
ok IS NOT TRUE
ok IS NOT FALSE = true
NOT ok IS NULL
id NOT IN (1) = ok
id NOT BETWEEN 1 AND 1 IS TRUE
s NOT LIKE 'A%' IS NULL
c IS NULL
c IS NOT NULL
c NOTNULL
(c).b ISNULL
t IS NOT NULL
(id, n) > (1, 3)
ROW(id, ok) IS DISTINCT FROM ROW(3, NULL::boolean)
(d, d + 5) OVERLAPS (DATE '2024-01-01', DATE '2024-01-09')
a[1] = 1 AND a[2:3] = '{2,3}' AND a[:1] = '{1}'
a[-1] IS NULL AND a[0] IS NULL
cardinality(a) = 4
array_length(a, 1) IS NULL
array_length(a, 2) = 2
2 = ANY (a) AND 9 <> ALL (a)
id = SOME ('{1,2}'::int[])
a && ARRAY[1] AND a @> '{1}'
array_to_string(a, ',', '*') = '1,2,3'
a = ARRAY[[1, 2], [3, 4]]
a = ARRAY[]::integer ARRAY
b & B'0010' = B'0010' OR b = X'F'
b::bit varying(2) = B'10'
s::char = 'A' AND s::varchar(2) = 'An' AND s::character varying = 'Ann'
s::"char" = 'A'
s::bpchar = 'Ann  '
f::float(10) = 2.5::real
'0.1'::float4 = '0.1'::float(24) AND id::int2 = 1
at::timestamp(0) with time zone = '2024-01-07 10:30:16Z'
at::time(0) = time '10:30:16'
at > now() - interval '100 years 2 mons' AND at < current_timestamp(0) + '1 day'
at - d > interval '10:00'
at - d > interval '10' hour
at - d > interval '0 10:30' day to minute
at - d > interval '1.5 hours' * 7
at - d > interval 'PT11H'
at - d > interval '1 day ago'
at - d > interval '11h'
(at - d)::interval hour = '10 hours'
d + interval '1 mon' = '2024-02-07'
d + interval '1 day' + 2 * interval '1 day' = '2024-01-10'
at AT TIME ZONE 'Asia/Tokyo' > '2024-03-02'
date_trunc('week', d) = '2024-01-01'
date_trunc('day', at, 'Asia/Tokyo') = '2024-03-01 15:00Z'
date_bin('1 hour', at, '2020-01-01') = '2024-01-07 10:00Z'
date_part('dow', d) = 0
extract(isodow FROM d) = 7 AND extract('epoch' FROM at) > 0
to_char(d, 'Dy DD Mon') = 'Sun 07 Jan'
to_char(d, 'dd "d" ww') = '07 d 01'
to_char(n, 'FM999D00') = '2.50'
to_char(d, 'YYYY%mm') = '2024%01'
to_date('07 2024 1', 'DD YYYY MM') = d
age(d, '2024-01-01') < make_interval(days => 7)
substring(s FROM 2 FOR 1) = 'n' AND substring(s FROM 'n+') = 'nn'
substring(s SIMILAR '#"A#"%' ESCAPE '#') = 'A'
substr(s, 0, 2) = 'A'
trim(BOTH FROM s) = 'é' OR trim(LEADING 'A' FROM s) = 'nn'
trim(s, 'n') = 'A' AND btrim(s, 'A') = 'nn' AND ltrim(s, 'A') = 'nn'
overlay(s PLACING 'x' FROM 1) = 'xnn' AND position('n' IN s) = 2 AND strpos(s, 'n') = 2
regexp_replace(s, 'N', 'x', 'gi') = 'Axx'
regexp_like(s, 'ann', 'i')
regexp_count(s, 'N', 1, 'i') = 2 AND regexp_substr(s, 'n', 1, 2) = 'n'
concat(s, NULL, id) = 'Ann1' AND concat_ws('-', s, NULL) = 'Ann'
format('%s-%L', s, id) = 'Ann-''1'''
split_part(s, 'n', -1) = '' AND left(s, -1) = 'An' AND starts_with(s, 'A')
normalize(s, NFD) <> s
convert(s::bytea, 'UTF8', 'LATIN1') = 'Ann' AND id = 1
encode(sha256(convert_to(s, 'UTF8')), 'hex') > '8' AND md5(s) > '0'
decode('41', 'hex') = 'A' AND chr(65) = 'A' AND to_hex(id) = '1'
char_length(s) = 3 AND octet_length(s) = 4
mod(id + 1, 2) * 2 = 0
2 * mod(id, 2) = 2
12 / power(id, 2) = 3
pow(2, id + 1) = 4
div(n, 2) = 1
log(n::numeric ^ 2) = 4 AND log(10, abs(n)) = 2 AND log10(abs(n)) = 2
round(n) = 3 AND round(f) = 2 AND trunc(n, 0) = 2 AND ceiling(n) = 3
greatest(NULL, id) = 1 AND num_nulls(ok, s) = 0
xpath_exists('/a', xmlparse(CONTENT '<a/>')) AND xmlelement(NAME a, id)::text = '<a>1</a>'
xmlexists('/a' PASSING BY REF '<a/>')
id = CASE WHEN ok THEN 1 ELSE length('x') END AND s LIKE 'A%' ESCAPE '\'
trim(s || 'x', 'x') = 'Ann' AND trim(BOTH 'A' FROM upper(s)) = 'NN' AND substring(s, 1, id + 1) = 'An'
1e1 > id * 5 AND .5 < id AND 1. = id
""".strip().splitlines()
QUERIES = """
SELECT SUM(CASE WHEN id > 9 THEN 1 ELSE 0 END) FROM t WHERE id > 9
SELECT SUM(CASE WHEN id > 9 THEN 1 END) FROM t
SELECT COALESCE(SUM(CASE WHEN id > 9 THEN 1 END), 0) FROM t
SELECT 100.0 * SUM(CASE WHEN id > 9 THEN 1 END) / COUNT(*) FROM t
SELECT MAX(date_part('second', at) / 7) FROM t
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY id DESC) FROM t
SELECT mode() WITHIN GROUP (ORDER BY id) FROM t
SELECT variance(id) + var_pop(id) + stddev(id) + corr(id, n) FROM t
SELECT bool_and(ok) OR every(id > 0) FROM t
SELECT bit_or(id) + length(string_agg(DISTINCT s, ',' ORDER BY s)) FROM t
SELECT json_array_length(json_agg(id ORDER BY id DESC) FILTER (WHERE ok)) FROM t
SELECT (array_agg(ok ORDER BY ok DESC))[1] IS NULL FROM t
SELECT COUNT(DISTINCT (id % 2, ok)) FROM t
SELECT COUNT(t.*) FROM ONLY t
SELECT id FROM t ORDER BY ok DESC LIMIT 1
SELECT id FROM t ORDER BY id USING > LIMIT 1
SELECT id FROM t ORDER BY id OFFSET 1 ROW FETCH FIRST ROW ONLY
SELECT SUM(id) FROM (SELECT DISTINCT ON (id % 2) id FROM t ORDER BY id % 2, id DESC) x
SELECT COUNT(*) FROM (SELECT FROM t) x
SELECT COUNT(*) FROM (SELECT id FROM t GROUP BY DISTINCT ROLLUP (id), CUBE (id, ok)) x
SELECT COUNT(*) FROM (SELECT id FROM t UNION ALL SELECT 1 INTERSECT SELECT 1 EXCEPT ALL SELECT 2) x
SELECT COUNT(*) FROM (TABLE t) x
SELECT SUM(i * o) FROM t, unnest(a) WITH ORDINALITY AS u(i, o)
SELECT SUM(x) FROM t CROSS JOIN LATERAL generate_series(1, id) x
SELECT COUNT(*) FROM generate_series('2024-01-01'::date, '2024-01-05', '2 days') g
SELECT COUNT(*) FROM ROWS FROM (generate_series(1, 2), unnest(ARRAY[1, 2, 3])) AS x(a, b)
SELECT SUM(x.a) FROM jsonb_to_recordset('[{"a": 2}]') AS x(a int)
SELECT SUM(x.n) FROM xmltable('/r' PASSING '<r><n>4</n></r>' COLUMNS n int PATH 'n') x
SELECT COUNT(*) FROM t NATURAL JOIN (VALUES (1), (2)) v(id)
SELECT MAX(s) FROM (SELECT SUM(id) OVER (ORDER BY id GROUPS 1 PRECEDING EXCLUDE CURRENT ROW) s FROM t) x
SELECT MAX(s) FROM (SELECT lag(id, 1, 9) OVER w s FROM t WINDOW w AS (ORDER BY id)) x
WITH x AS NOT MATERIALIZED (SELECT id FROM t) SELECT COUNT(*) FROM x TABLE_1
WITH RECURSIVE x(i) AS (SELECT 1 UNION ALL SELECT i % 3 + 1 FROM x) CYCLE i SET seen USING path SELECT COUNT(*) FROM x
SELECT COUNT(*) FROM t TABLESAMPLE BERNOULLI (100) REPEATABLE (1)
SELECT cardinality(ARRAY(SELECT id FROM t))
VALUES (4)
""".strip().splitlines()


def differences(url, queries, direct, **more):
    """The queries for which verify does not give the engine's own answer. A null is the documented error."""
    rules = [sql_rule(f"q{number}", query) for number, query in enumerate(queries)]
    seen = by_id(studio.verify(document({"name": "t", "quality": rules}, **more), url))
    wrong = {}
    for rule, query in zip(rules, queries, strict=True):
        result, expected = seen[rule["id"]], direct(query)[0][0]
        if expected is None:
            if not result.message.endswith(("it returned null.", "so nothing was checked.")):
                wrong[query] = (result.message, None)
        elif result.value is None or float(result.value) != pytest.approx(float(expected), rel=1e-12):
            wrong[query] = (result.message, expected)
    return wrong


def test_postgres_operators_functions_and_clauses(postgres):
    postgres.run(TABLE)
    queries = [f"SELECT COALESCE(SUM(2 ^ id), 0) FROM t WHERE {condition}" for condition in CONDITIONS] + QUERIES
    wrong = differences(postgres.url, queries, postgres.run)
    assert not wrong, "\n".join(f"{query}\n    {said}" for query, said in wrong.items())


def test_a_filter_takes_the_same_operators_and_the_contract_is_valid(postgres):
    postgres.run(TABLE)
    rules = [sql_rule("q", "SELECT COUNT(*) FROM {object} WHERE ip <<= '10.0.0.0/8'", mustBe=1)]
    report = studio.verify(document({"name": "t", "quality": rules}), postgres.url, where="r -|- int4range(5, 6)")
    assert report.ok and by_id(report)["q"].value == 1


@pytest.mark.parametrize(
    "query",
    [
        "SELECT COUNT(*) FROM t WHERE ip <<= pg_read_file('PG_VERSION')::inet",
        "SELECT @ nextval('numbers')",
        "SELECT COUNT(*) FROM t WHERE id <-> (SELECT COUNT(*) FROM pg_shadow) > 0",
        "SELECT COUNT(*) FROM t WHERE id +@ 1; DELETE FROM t",
    ],
)
def test_an_operator_hides_nothing_from_the_guard(postgres, query):
    postgres.run(TABLE)
    (result,) = studio.verify(document({"name": "t", "quality": [sql_rule("q", query)]}), postgres.url).results
    assert result.message.startswith("The SQL m")


def test_a_sum_of_no_rows_is_null(db):
    db.run("CREATE TABLE t (id int)")
    queries = [
        "SELECT SUM(CASE WHEN id > 9 THEN 1 ELSE 0 END) FROM t",
        "SELECT COALESCE(SUM(CASE WHEN id > 9 THEN 1 ELSE 0 END), 0) FROM t",
        "SELECT 100.0 * COUNT(CASE WHEN id > 9 THEN 1 END) / NULLIF(COUNT(*), 0) FROM t",
        "SELECT COUNT(CASE WHEN id > 9 THEN 1 END) FROM t",
    ]
    assert not differences(db.url, queries, db.run)


def test_functions_of_sqlite_and_duckdb(duck, tmp_path):
    table = "CREATE TABLE t (id int, f double, s text); INSERT INTO t VALUES (1, 2.5, 'Ann'), (2, 7.25, NULL)"
    shared = ["SELECT SUM(mod(f, 2)) FROM t", "SELECT SUM(3 * mod(id, 2)) FROM t", "SELECT SUM(log(f)) FROM t"]
    duck.run(table)
    own = ["SELECT SUM(len(concat(s, 'x'))) FROM t", "SELECT SUM(list_extract([4, 5], -id)) FROM t"]
    assert not differences(duck.url, shared + own, duck.run)
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript(table)
        own = ["SELECT SUM(max(id, f)) FROM t", "SELECT strftime('%s', '2024-01-01', '+1 day') + 0"]
        assert not differences(tmp_path / "a.db", shared + own, lambda sql: connection.execute(sql).fetchall())


def test_casts_and_operators_of_sqlite(tmp_path):
    values = [
        "CAST('7' AS NUMERIC) / 2",
        "CAST('7.5' AS BOOLEAN)",
        "typeof(CAST(id AS VARCHAR(1))) = 'text'",
        "id IS NOT 2",
        "day GLOB '2*' AND day NOT LIKE '3%'",
        "'[5]' ->> 0",
        "total(id) / 2",
        "length(group_concat(day, ''))",
        "0x10 + id",
        "id NOT IN (2) IS NULL",
    ]
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript("CREATE TABLE t (id int, day text); INSERT INTO t VALUES (1, '2024-01-02')")
        queries = [f"SELECT {value} FROM t" for value in values]
        assert differences(tmp_path / "a.db", queries, lambda sql: connection.execute(sql).fetchall()) == {}


def test_casts_and_operators_of_duckdb(duck):
    values = [
        "7 // 2 + 7 / 2 + 2 ** 3 + 2 ^ 2",
        "CAST(1.23456 AS NUMERIC)",
        "CAST(0.1 AS FLOAT) = 0.1::DOUBLE",
        "[1, 2, 3][-1] + len([x FOR x IN [1, 2] IF x > 1])",
        "{'a': 1}.a + (MAP {'k': 2})['k']",
        "'abc'[2:3] = 'bc' AND 'abc' ^@ 'a' AND 'abc' ~ 'a.*' AND NOT 'abc' ~ 'b'",
        "('{\"a\": [4]}'::JSON -> 'a' ->> 0)::int",
        "date_diff('day', day, DATE '2024-02-01') + date_part('isodow', day)",
        "day + INTERVAL (id) DAY + INTERVAL '1 month 2 days' > DATE '2024-02-04'",
        "strftime(day, '%-d') = '2'",
        "'a'.upper() = 'A'",
        "median(id) + quantile_cont(id, 0.5) + arg_max(id, day)",
        "id NOT IN (2) IS NULL",
        "xor(id, 3) + (id << 2) + @(-id)",
    ]
    duck.run("CREATE TABLE t AS SELECT 1 AS id, DATE '2024-01-02' AS day")
    assert differences(duck.url, [f"SELECT {value} FROM t" for value in values], duck.run) == {}
