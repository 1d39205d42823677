import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from sqlglot import exp

from studio.contract.types.type_names import SqlType
from studio.contract.types.value_formats import TEXT_FORMATS
from studio.engines import engine_named
from studio.sources.adapters.postgres.grammar import parse_postgres
from studio.sources.catalog import TableEntry
from studio.sources.sql.dialect import Dialect, Key, operand
from studio.sources.sql.patterns import POSTGRES

_HARMLESS = (
    "typeof|sleep|sleep_for|column_size|size_pretty|(total_)?relation_size|table_size|indexes_size|input_is_valid"
)
_ABOUT_TABLES = (
    "class|attribute|attrdef|namespace|constraint|index|indexes|inherits|type|enum|description|tables|views|matviews"
    "|partitioned_table|stats|stat_(user|all)_(tables|indexes)|timezone_names"
)
# The format's own pattern takes several times as long, since its automaton is rebuilt for every row.
_IS_UUID = "(_a LIKE '________-____-____-____-____________' AND _a !~ '[^0-9A-Fa-f-]' AND _a NOT LIKE '%-%-%-%-%-%')"
_LONGEST_ANSWER = 10_000


class PostgresDialect(Dialect):
    engine = engine_named("postgres")
    PATTERNS = POSTGRES
    MATCHES = "_a ~ _b"
    # Patterns need the collation too: others refuse them, or change what a word is.
    TEXT = Dialect.EXACT_TEXT
    TEXTS = {"inet": 'CAST(ABBREV(_a) AS TEXT) COLLATE "C"'}  # a plain cast adds `/32` to a single address
    UTC_TEXT = "CAST(_a AT TIME ZONE 'UTC' AS TEXT) || '+00'"
    NAN_TYPES = ("real", "double", "numeric")
    NAN_IS_LARGEST = True
    FROM_NOW = "(CURRENT_TIMESTAMP + _a * INTERVAL '1' SECOND)"
    BUCKET = "WIDTH_BUCKET(_a, _b)"
    NUMBERS = "GENERATE_SERIES(_a, _b)"
    SPELLING_FUNCTIONS = frozenset({"LENGTH", "MOD", "EPOCH", "ARRAY_LENGTH"})

    ITEM_COUNT = "CARDINALITY(_a)"
    ANY_ITEM = "EXISTS(SELECT 1 FROM (SELECT UNNEST(_a) AS _b) AS items WHERE _c)"
    REPEATS = "(SELECT COUNT(_c) > COUNT(DISTINCT _c) FROM (SELECT UNNEST(_a) AS _b) AS items)"
    VECTOR_SIZE = "CARDINALITY(CAST(_a AS REAL[]))"
    MAP_VALUE = "_a -> _b"
    MAP_SIZE = "CARDINALITY(AKEYS(_a))"
    MAP_KEYS = "AKEYS(_a)"
    MAP_VALUES = "AVALS(_a)"
    AS_JSON = "CAST(_a AS JSONB)"
    JSON_MEMBER = "_a -> _b"
    JSON_KIND = "JSONB_TYPEOF(_a)"
    JSON_TEXT = "_a #>> '{}'"
    JSON_NUMBER = "CAST(_a AS DECIMAL)"
    JSON_NUMBER_TYPE = SqlType("numeric")
    JSON_ITEMS = "ARRAY(SELECT JSONB_ARRAY_ELEMENTS(_a))"
    JSON_KEY_COUNT = "(SELECT COUNT(*) FROM JSONB_OBJECT_KEYS(_a))"
    JSON_KEYS = "ARRAY(SELECT JSONB_OBJECT_KEYS(_a))"
    JSON_VALUES = "ARRAY(SELECT (JSONB_EACH(_a)).value)"

    # The session also refuses each function that the catalog marks volatile, which covers extensions and users' own.
    FORBIDDEN_FUNCTIONS = (
        f"pg_(?!({_HARMLESS})$).*|lo_.*|lo(read|write)|dblink.*|set_config|current_setting|nextval|setval|txid_.*"
        "|(query|cursor|table|schema|database)_to_xml.*|ts_(stat|rewrite)|crosstab.*|connectby|xpath_table|xslt_process"
    )
    FORBIDDEN_TABLES = f"pg_(?!({_ABOUT_TABLES})$)[^.]*|information_schema\\.(_pg_.*|.*_options)"
    TABLE_FUNCTIONS = None
    SYSTEM_TABLES = "pg_.*"

    GROUPS_REPEATED_VALUES = True
    BUNDLES = True

    def parse(self, sql: str) -> list[exp.Expr | None]:
        return parse_postgres(sql)

    def is_null(self, value: exp.Expr, type_: SqlType) -> exp.Expr:
        if type_.name == "struct":
            # IS NULL would also hold for a row whose fields are all null.
            return exp.NullSafeEQ(this=operand(value.copy()), expression=exp.Null())
        return super().is_null(value, type_)

    def text_keys(self, parent: Key, child: Key) -> tuple[exp.Expr, exp.Expr]:
        collation = parent.column.collation
        # citext's own `=` is not found unless its schema is on the search path.
        folded = 'LOWER(CAST(_a AS TEXT) COLLATE "default")' if collation == "citext" else "CAST(_a AS TEXT)"

        def key(value: exp.Expr) -> exp.Expr:
            text = self.fill(folded, value)
            text = self.fill("RTRIM(_a)", text) if parent.column.type.name == "char" else text
            return exp.Collate(
                this=text, expression=exp.Var(this='"C"' if collation in (None, "citext") else collation)
            )

        return key(parent.value), key(child.value)

    def matches(self, text: exp.Expr, pattern: str) -> exp.Expr:
        return self.fill(_IS_UUID, text) if pattern == TEXT_FORMATS["uuid"] else super().matches(text, pattern)

    def fingerprint(self, key: Sequence[tuple[exp.Expr, SqlType]]) -> exp.Expr | None:
        if len(key) == 1 and not key[0][1].is_text:
            return None
        mixed: exp.Expr = exp.Literal.number(0)
        for value, type_ in key:
            if type_.logical == "integer":
                mixed = self.fill("HASHINT8EXTENDED(_a, _b)", value, mixed)
            elif type_.is_text or type_.name in ("uuid", "enum", "date", "boolean", "timestamp", "timestamptz"):
                mixed = self.fill("HASHTEXTEXTENDED(_a, _b)", self.exact_text(value), mixed)
            else:
                # Equal numbers, such as 1.0 and 1.00, can be written differently.
                return None
        return mixed

    def once(self, constant: exp.Expr, compared_with: SqlType | None = None) -> exp.Expr:
        if compared_with and compared_with.name == "timestamptz":
            # Or the server looks up a date's zone for each row.
            constant = exp.cast(constant, "timestamptz", copy=False)
        return exp.Subquery(this=exp.Select(expressions=[constant]))

    def longer_than(self, text: exp.Expr, limit: int) -> exp.Expr:
        # Bytes are counted already; characters must be decoded.
        return self.fill("(OCTET_LENGTH(_a) > _b AND LENGTH(_a) > _b)", text, exp.Literal.number(limit))

    def comparable(self, value: exp.Expr, type_: SqlType) -> exp.Expr:
        return exp.cast(value, "decimal") if type_.name == "money" else super().comparable(value, type_)

    def sampled(self, entry: TableEntry, percent: float) -> exp.Table | None:
        if entry.kind == "view":
            return None
        table, size = self.table(entry), exp.Literal.number(f"{percent:.6g}")
        table.set("sample", exp.TableSample(method=exp.var("BERNOULLI"), percent=size, seed=exp.Literal.number(1)))
        return table

    def bounded(self, sql: str) -> str:
        # The driver holds a whole result in memory, and a cursor would stop the server from working in parallel.
        small = f"SELECT answer.* WHERE OCTET_LENGTH(CAST(ROW(answer.*) AS TEXT)) <= {_LONGEST_ANSWER}"
        limited = f"SELECT * FROM ({sql}) AS asked LIMIT 2"
        return f"SELECT small.* FROM ({limited}) AS answer LEFT JOIN LATERAL ({small}) AS small ON TRUE"

    def bundle(self, statements: Sequence[str]) -> str:
        return "SELECT " + ", ".join(f"(SELECT CAST(ROW_TO_JSON(p.*) AS TEXT) FROM ({sql}) AS p)" for sql in statements)

    def unbundle(self, value: Any) -> tuple[Any, ...]:
        pairs = json.loads(value, object_pairs_hook=list, parse_float=Decimal)
        return tuple(Decimal(each) if each in ("NaN", "Infinity", "-Infinity") else each for _, each in pairs)


DIALECT = PostgresDialect()
