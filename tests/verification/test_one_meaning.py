"""Random types, rules and values get one verdict from databases, files, a stream and the exported models."""

import json
import os
import random
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from fractions import Fraction
from types import ModuleType

import jsonschema
import pydantic
import pytest

import studio
from studio.contract import measures as m
from studio.contract import read_contract
from studio.formats.account import Fate
from studio.sources import open_source
from studio.verification import Options
from studio.verification.catalog.tables import find_scopes
from studio.verification.sql.bad_rows import select_bad_rows
from studio.verification.sql.predicates import has_predicate
from tests.support.contracts import contract

SEEDS = range(int(os.environ.get("STUDIO_STRESS_SEEDS", "4")))
COLUMNS, ROWS = 24, 16


@dataclass
class Kind:
    """Values are JSON text, so that no digit is lost on the way."""

    logical: str
    physical: str | None
    sql: str  # a column that holds its values
    values: list[str]
    misfits: list[str] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)


def numbers(text):
    return text.split()


def texts(*values):
    return [json.dumps(value, ensure_ascii=False) for value in values]


SMALL = numbers("-128 -3 -1 0 1 2 5 12.0 100 127")
LARGE = numbers("255 256 9007199254740992 9007199254740993 -9223372036854775808 9223372036854775807")
FRACTIONS = numbers("-0.5 0 0.1 0.25 0.3 1 1.5 2 19.99")
LONG = numbers("12345678901234567.01 12345678901234567.02 -12345678901234567.01")
U64, U128 = str(2**64 - 1), str(2**128 - 1)
SHORT = texts(
    "a", "A", "a ", "ab", "1", "1.0", "01", "true", "N/A", "é", "e\u0301", "😀😀", "a\nb", "it's", "\\", "12345"
)
WORDS = SHORT + texts("x@y.org", "10.0.0.1", "2024-02-30", "2024-02-29", "abcdefgh", 'say "a"', "a\n", "٣")
UUIDS = texts(*(f"{start}-0000-4000-8000-00000000000a" for start in ("00000000", "abcdefab", "ABCDEFAB")))
DAYS = texts("2023-12-31", "2024-01-01", "2024-01-02", "2024-02-29")
NAIVE = texts("2024-01-01T00:00:00", "2023-12-31T23:59:59.999", "2024-01-01 01:00:00", "2024-01-01T12:30")
ZONED = texts(
    "2024-01-01T00:00:00Z", "2024-01-01T00:30:00+01:00", "2024-01-01T01:00:00+01", "2024-01-01T12:30:00-05:00"
)
KINDS = [
    Kind("integer", None, "bigint", SMALL + LARGE, ["1.5", U64]),
    Kind("integer", "smallint", "smallint", [*SMALL, "32767", "-32768"], ["32768", "0.5"]),
    Kind("integer", None, "numeric(20,0)", [*SMALL, *LARGE, U64, str(2**64)], ["1.5"], {"format": "u64"}),
    Kind("integer", None, "numeric(38,0)", [*SMALL, U64, str(10**37)], [str(2**127)], {"format": "i128"}),
    Kind("integer", "numeric(20,0)", "numeric(20,0)", [*SMALL, *LARGE, U64], [str(10**20), "1.5"]),
    Kind("number", "int", "int", [*SMALL, "2147483647"], ["2147483648", "1.5"]),
    Kind("number", None, "numeric(38,18)", FRACTIONS + LARGE),
    Kind("number", "numeric", "numeric(38,18)", [*FRACTIONS, *LONG, "0.30000000000000004", U64]),
    Kind("number", "decimal(8,2)", "decimal(8,2)", [*FRACTIONS, "999999.99"], ["1000000", "0.125"]),
    Kind("number", "decimal(38,2)", "decimal(38,2)", [*FRACTIONS, *LONG, str(10**35)], ["12345678901234567.011"]),
    Kind("number", "double precision", "double precision", [*FRACTIONS, "0.30000000000000004", "1.0e+9", "1.0e-7"]),
    Kind("number", "real", "real", FRACTIONS, ["1.0e+39"]),
    Kind("boolean", None, "boolean", ["true", "false"], texts("maybe")),
    Kind("string", None, "text", WORDS),
    Kind("string", "varchar(5)", "varchar(5)", SHORT, texts("abcdefgh", "123456")),
    Kind("string", "uuid", "uuid", UUIDS, texts("abc")),
    Kind("date", None, "date", DAYS, texts("2024-02-30", "2024-01-01T10:00:00")),
    Kind("timestamp", None, "timestamptz", NAIVE + ZONED, texts("2024-01-01T25:00:00")),
    Kind("timestamp", None, "timestamptz", ZONED, options={"timezone": "true"}),
    Kind("timestamp", "timestamp", "timestamp", NAIVE, options={"defaultTimezone": "Europe/Paris"}),
    Kind("timestamp", None, "timestamptz", ZONED, options={"defaultTimezone": "Europe/Paris"}),
    Kind("time", None, "time", texts("00:00:00", "09:30:00", "09:30:00.5", "23:59"), texts("25:00:00")),
]
# Beside a column's own values, what people write in its lists and bounds.
LISTED = {
    "integer": ["1.0", "'2'", "1.5", "x", "true", U128],
    "number": ["1.0", "'0.10'", "0.125", "x", "1.0e+30"],
    "boolean": ["0", "1", "'yes'", "'F'", "'True'", "2"],
    "string": ["1", "1.0", "true", "12345"],
    "date": texts("2024-01-01T00:00:00", "2024-01-02T10:00:00", "x"),
    "timestamp": NAIVE + ZONED + DAYS,
    "time": texts("09:30", "2024-01-01"),
}
LIMITS = {
    "integer": ["0.5", "-1.5", "1.0e+30", "-1"],
    "number": ["0.125", "-1.0e+30", "1.0e-25"],
    "date": texts("2024-01-01T10:00:00", "2024-01-01T23:00:00-05:00"),
    "timestamp": NAIVE + ZONED + DAYS,
    "time": [],
}
PATTERNS = texts("^a", "^\\w+$", "^\\d+$", "^.$", "b$", "^[^a]*$", "\\s", "^(a|A)\\b", "^[0-9a-f-]+$")


def random_rules(rng, kind):
    options, quality = dict(kind.options), []

    def maybe(key, choices, chance=0.2):
        if rng.random() < chance:
            options.setdefault(key, rng.choice(choices))

    # One end only, since a stream refuses a contract whose limits cross.
    if kind.logical in LIMITS:
        end = rng.choice(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"])
        # A bound beyond 64 bits widens a plain integer, which would make its misfits fit.
        limits = [each for each in kind.values + LIMITS[kind.logical] if kind.sql != "bigint" or "e" not in each]
        maybe(end, limits, 0.5)
    if kind.logical in ("integer", "number"):
        maybe("multipleOf", ["1", "2", "5", "0.1", "0.05", "0.5"])
        maybe("format", ["i8", "u8", "i32", "i64"] if kind.logical == "integer" else ["f32", "f64"], 0.1)
    if kind.logical == "string":
        maybe(rng.choice(["minLength", "maxLength"]), ["1", "2", "5"], 0.3)
        maybe("pattern", PATTERNS, 0.3 * (kind.physical != "uuid"))
        maybe("format", ["email", "ipv4", "date", "uuid"], 0.1)
    for metric, key in (("invalidValues", "validValues"), ("missingValues", "missingValues")):
        if rng.random() < 0.3:
            pool = kind.values + LISTED[kind.logical]
            listed = ", ".join(rng.sample(pool, rng.randint(1, len(pool) // 2)))
            quality.append(f"{{metric: {metric}, arguments: {{{key}: [{listed}]}}, mustBe: 0}}")
    physical = f"physicalType: '{kind.physical}', " if kind.physical else ""
    written = ", ".join(f"{key}: {value}" for key, value in options.items())
    head = f"logicalType: {kind.logical}, {physical}required: {rng.random() < 0.2}, logicalTypeOptions: {{{written}}}"
    rules = f"{head}, quality: [{', '.join(quality)}]"
    # A stream also refuses a list that lies wholly beyond a limit.
    problems = studio.lint(contract(f"schema: [{{name: t, properties: [{{name: c, {rules}}}]}}]"))
    return f"{head}, quality: [{', '.join(quality[1:])}]" if any(p.code == "contradiction" for p in problems) else rules


@dataclass
class Column:
    name: str
    kind: Kind
    nested: bool
    rules: str
    cells: list[str]

    @property
    def definition(self):
        if self.nested:
            return f"{{name: {self.name}, logicalType: object, properties: [{{name: v, {self.rules}}}]}}"
        return f"{{name: {self.name}, {self.rules}}}"

    def json(self, row):
        return f'{{"v": {self.cells[row]}}}' if self.nested else self.cells[row]

    def text(self, row):
        cell = self.json(row)
        return None if cell == "null" else json.loads(cell) if cell[0] == '"' else cell

    def is_misfit(self, row):
        return self.cells[row] in self.kind.misfits


def means_one_thing_in_json(cell, kind):
    """Inside JSON, DuckDB reads long numbers as doubles, and a database sets no limit on a plain integer."""
    too_long = cell[-1].isdigit() and len(cell) > (17 if "." in cell else 20)
    return not too_long and (kind.sql, cell) != ("bigint", U64)


def random_column(rng, name):
    kind = rng.choice(KINDS)
    nested = rng.random() < 0.3
    pool = [*kind.values, *kind.misfits, "null"]
    if nested:
        pool = [each for each in pool if means_one_thing_in_json(each, kind)]
    cells = rng.sample(pool * ROWS, ROWS) if len(pool) > ROWS else (pool * ROWS)[:ROWS]
    return Column(name, kind, nested, random_rules(rng, kind), cells)


def by_verify(document, source):
    """The bad rows of each column."""
    read, bad = read_contract(document), defaultdict(set)
    with open_source(source).session() as session:
        session.expect(read)
        scope = find_scopes(session, read, read.rules, Options())["t"]
        for measure in (rule.measure for rule in read.rules):
            if isinstance(measure, m.ValueMeasure | m.ColumnType) and has_predicate(measure, scope):
                bad[measure.field.column] |= {row for (row,) in session.rows(select_bad_rows(measure, scope, ["id"]))}
    return bad


def by_database(document, db, columns):
    """A value that its column cannot hold is bad, and is left out. DuckDB does hold text of any length."""

    def refused(column, row):
        held = column.nested or (db.engine == "duckdb" and column.kind.sql == "varchar(5)")
        return column.is_misfit(row) and not held

    def literal(column, row):
        text = None if refused(column, row) else column.text(row)
        text = "12" if text == "12.0" else text
        return "NULL" if text is None else "'" + text.replace("'", "''") + "'"

    types = ", ".join(f"{each.name} {'json' if each.nested else each.kind.sql}" for each in columns)
    rows = ", ".join(f"({row}, {', '.join(literal(each, row) for each in columns)})" for row in range(ROWS))
    db.run(f"SET TimeZone = 'UTC'; CREATE TABLE t (id int, {types}); INSERT INTO t VALUES {rows}")
    bad = by_verify(document, db.url)
    return {each.name: bad[each.name] | {row for row in range(ROWS) if refused(each, row)} for each in columns}


def by_csv(document, path, columns):
    def cell(text):
        return "" if text is None else '"' + text.replace('"', '""') + '"'

    rows = [",".join([str(row), *(cell(each.text(row)) for each in columns)]) for row in range(ROWS)]
    path.write_text("\n".join([",".join(["id", *(each.name for each in columns)]), *rows, ""]), "utf-8")
    return by_verify(document, path)


def by_json_file(document, path, records):
    path.write_text("\n".join(records), "utf-8")
    return by_verify(document, path)


def by_stream(document, records):
    bad = defaultdict(set)
    for rejected in studio.BatchChecker(document).check(records).rejected:
        for breach in rejected.breaches:
            bad[breach.column.partition(".")[0]].add(rejected.index)
    return bad


def by_pydantic(exported, columns):
    module = sys.modules["exported"] = ModuleType("exported")
    exec(compile(exported.text, "exported.py", "exec"), vars(module))

    def cell(column, row):
        # Pydantic reads a JSON fraction through a float, and so writes a Decimal as text.
        is_decimal = (column.kind.physical or "").startswith(("numeric", "decimal")) and column.kind.logical == "number"
        return (
            f'"{column.json(row)}"'
            if is_decimal and not column.nested and len(column.json(row)) > 15
            else column.json(row)
        )

    bad = defaultdict(set)
    for row in range(ROWS):
        try:
            module.T.model_validate_json("{" + ", ".join(f'"{each.name}": {cell(each, row)}' for each in columns) + "}")
        except pydantic.ValidationError as failure:
            for error in failure.errors():
                bad[error["loc"][0]].add(row)
    return bad


def by_json_schema(exported, records):
    """As the specification has it: exact numbers and ECMA-262 patterns, where the package has floats and Python's."""

    def exactly(text):
        return json.loads(text, parse_float=lambda n: f if (f := Fraction(n)).denominator > 1 else int(f))

    def pattern(validator, regex, value, schema):
        if isinstance(value, str) and not re.search(re.sub(r"\$$", r"\\Z", regex), value, re.ASCII):
            yield jsonschema.ValidationError("no match")

    jsonschema.Draft202012Validator.check_schema(json.loads(exported.text))
    validator = jsonschema.validators.extend(jsonschema.Draft202012Validator, {"pattern": pattern})
    errors = validator(exactly(exported.text)).iter_errors
    bad = defaultdict(set)
    for row, record in enumerate(records):
        for error in errors(exactly(record)):
            bad[error.path[0]].add(row)
    return bad


def beyond_json_schema(column, row):
    """It counts no decimal places, as its account says, and a float is no more to it than its digits."""
    cell = column.cells[row]
    too_many_places = column.is_misfit(row) and column.kind.sql.startswith("decimal") and "." in cell
    return too_many_places or (
        cell == "0.30000000000000004" and "double" in column.rules and "multipleOf" in column.rules
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_every_source_finds_the_same_bad_values(seed, postgres, duck, tmp_path):
    rng = random.Random(seed)
    columns = [random_column(rng, f"c{index}") for index in range(COLUMNS)]
    listed = ", ".join(["{name: id, logicalType: integer}", *(each.definition for each in columns)])
    document = contract(f"schema: [{{name: t, properties: [{listed}]}}]")
    records = [
        f'{{"id": {row}, ' + ", ".join(f'"{each.name}": {each.json(row)}' for each in columns) + "}"
        for row in range(ROWS)
    ]
    model, schema = (studio.export(document, to) for to in ("pydantic", "jsonschema"))
    assert {entry.fate for entry in model.entries} == {Fate.CARRIED}
    left_out = {entry.rule.measure.field.column for entry in schema.entries if entry.fate is Fate.LEFT_OUT}
    assert {each.kind.logical for each in columns if each.name in left_out} <= {"date", "timestamp", "time"}

    expected = by_database(document, postgres, columns)
    others = {
        "DuckDB": by_database(document, duck, columns),
        "CSV": by_csv(document, tmp_path / "t.csv", columns),
        "JSON Lines": by_json_file(document, tmp_path / "t.jsonl", records),
        "stream": by_stream(document, records),
        "Pydantic": by_pydantic(model, columns),
        "JSON Schema": by_json_schema(schema, records),
    }
    differences = {
        f"{source} {'passes' if row in expected[each.name] else 'fails'} {each.cells[row]} in {each.definition}"
        for source, bad in others.items()
        for each in columns
        for row in bad[each.name] ^ expected[each.name]
        if source != "JSON Schema" or not (each.name in left_out or beyond_json_schema(each, row))
    }
    assert not differences, "\n".join(sorted(differences))
    assert 0 < sum(map(len, expected.values())) < COLUMNS * ROWS
