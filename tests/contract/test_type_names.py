import pytest

from studio.contract.types.type_names import SqlType, fits_logical_type, fits_physical_type, parse_type


@pytest.mark.parametrize(
    ("engine", "written", "expected"),
    [
        ("mysql", "int(11)", SqlType("integer")),
        ("mysql", "bigint(20) unsigned zerofill", SqlType("ubigint")),
        ("mysql", "decimal(8,2) unsigned", SqlType("numeric", (8, 2))),
        ("mysql", "tinyint(1)", SqlType("boolean")),
        ("mysql", "float", SqlType("real")),
        ("mysql", "real", SqlType("double")),
        ("mysql", "timestamp", SqlType("timestamptz")),
        ("mysql", "datetime(6)", SqlType("timestamp", (6,))),
        ("mysql", "set('1','2')", SqlType("set")),
        ("mysql", "enum('a)','b')", SqlType("enum")),
        ("sqlite", "", SqlType("")),
        ("sqlite", "REAL", SqlType("double")),
        ("trino", "timestamp(3) with time zone", SqlType("timestamptz", (3,))),
        ("trino", "interval day to second", SqlType("interval")),
        ("trino", "map(varchar, decimal(8,2))", SqlType("map", item=SqlType("numeric", (8, 2)))),
        ("snowflake", "TIMESTAMP_LTZ(9)", SqlType("timestamptz", (9,))),
        ("snowflake", "FLOAT4", SqlType("double")),
        ("bigquery", "TIMESTAMP", SqlType("timestamptz")),
        ("bigquery", "DATETIME", SqlType("timestamp")),
        ("bigquery", "STRING COLLATE 'und:ci'", SqlType("text")),
        ("sqlserver", "bit", SqlType("boolean")),
        ("sqlserver", "nvarchar(max)", SqlType("varchar")),
        ("sqlserver", "rowversion", SqlType("bytea")),
        ("sqlserver", "datetime2(7)", SqlType("timestamp", (7,))),
        ("postgres", "integer ARRAY", SqlType("array", item=SqlType("integer"))),
    ],
)
def test_each_engine_reads_its_own_names(engine, written, expected):
    assert parse_type(written, engine) == expected


@pytest.mark.parametrize(
    ("engine", "written"),
    [
        ("duckdb", 'STRUCT("Unit, price" DECIMAL(8,2), Tags BIGINT[])[]'),
        ("trino", 'array(row("Unit, price" decimal(8,2), Tags array(bigint)))'),
        ("bigquery", "ARRAY<STRUCT<`Unit, price` NUMERIC(8, 2) NOT NULL, Tags ARRAY<INT64>>>"),
    ],
)
def test_members_of_a_struct_keep_their_names(engine, written):
    members = (("Unit, price", SqlType("numeric", (8, 2))), ("Tags", SqlType("array", item=SqlType("bigint"))))
    assert parse_type(written, engine) == SqlType("array", item=SqlType("struct", fields=members))


def test_trino_leaves_names_with_spaces_unquoted():
    members = parse_type("row(top floor integer, sent time timestamp(3) with time zone)", "trino").fields
    assert members == (("top floor", SqlType("integer")), ("sent time", SqlType("timestamptz", (3,))))


def test_a_type_nested_without_end_is_no_crash():
    assert parse_type("int" + "[]" * 3000).name == "array"


@pytest.mark.parametrize(
    ("written_for", "stated", "engine", "declared", "fits"),
    [
        ("postgres", "text", "trino", "varchar(20)", True),
        ("postgres", "text[]", "trino", "array(varchar)", True),
        ("postgres", "integer[]", "trino", "array(varchar)", False),
        ("postgres", "timestamptz", "mysql", "timestamp", True),
        ("postgres", "timestamptz", "mysql", "datetime", False),
        ("postgres", "timestamp(6)", "trino", "timestamp(3)", True),
        ("postgres", "timestamptz", "bigquery", "DATETIME", False),
        ("postgres", "integer", "bigquery", "INT64", True),
        ("postgres", "integer", "mysql", "bigint(20)", False),
        ("postgres", "integer", "sqlite", "TEXT", False),
        ("postgres", "uuid", "snowflake", "VARCHAR(36)", True),
        ("postgres", "uuid", "trino", "varchar", False),
        ("postgres", "jsonb", "snowflake", "VARIANT", True),
        ("postgres", "boolean", "sqlserver", "bit", True),
        ("postgres", "numeric(12,2)", "mysql", "decimal(12,3)", False),
        ("postgres", "numeric(12,2)", "bigquery", "NUMERIC", True),
        ("snowflake", "NUMBER(38,0)", "postgres", "integer", True),
        ("snowflake", "NUMBER(10,2)", "postgres", "integer", False),
        ("snowflake", "NUMBER", "postgres", "numeric(8,2)", True),
        ("bigquery", "TIMESTAMP", "postgres", "timestamp with time zone", True),
        ("mysql", "varchar(20)", "mysql", "varchar(40)", False),
        ("mysql", "int", "mysql", "int(11)", True),
        ("mysql", "int", "mysql", "int(10) unsigned", False),
        ("duckdb", "struct(a int)", "duckdb", "STRUCT(A INTEGER)", True),
        ("duckdb", "struct(a int)", "duckdb", "STRUCT(a VARCHAR)", False),
        ("duckdb", "struct", "duckdb", "STRUCT(a VARCHAR)", True),
        ("sqlite", "intt", "sqlite", "INTEGER", False),
        ("sqlite", "intt", "sqlite", "any", False),
    ],
)
def test_physical_types_within_and_across_engines(written_for, stated, engine, declared, fits):
    assert fits_physical_type(stated, written_for, parse_type(declared, engine), declared, engine) is fits


def test_only_engines_without_a_type_accept_what_stands_for_it():
    assert fits_logical_type("timestamp", SqlType("text"), engine="sqlite")
    assert not fits_logical_type("timestamp", SqlType("text"), engine="postgres")
    assert not fits_logical_type("integer", SqlType("text"), engine="sqlite")
    assert fits_logical_type("integer", parse_type("tinyint(1)", "mysql"), engine="mysql")
