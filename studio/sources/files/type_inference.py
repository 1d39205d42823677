"""Infers the type of a column of text: the narrowest that all its values fit."""

from studio.contract.types.type_names import SqlType
from studio.sources.files import typed_text
from studio.sources.files.sql_text import text, texts
from studio.sources.files.staged_table import StagedColumn, StagedTable
from studio.sources.files.typed_text import TargetType

_FEW_COLUMNS = 20
_USUAL_NUMBER = r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?"
# Codes such as 007 and 12E3, and phone numbers, only look like numbers.
_ONLY_LOOKS_NUMERIC = r"^(-?0[0-9]|\+|[0-9]+[eE][0-9])|[0-9] [0-9]"


def infer_types(staged: StagedTable, columns: list[StagedColumn], only_times: bool = False) -> None:
    """Set each column's target. A few rows rule most types out cheaply, and then all rows must fit."""
    run, relation, unsettled = staged.run, staged.relation, {column.raw: column for column in columns}
    tests = {name: _fits("cell", name, test) for name, test in _tests("cell", only_times).items()}

    def fitting(rows: str, wanted: list[str], names: list[str]) -> dict[str, list[bool | None]]:
        # Many columns are stacked into one, since planning a test costs more than running it on a few rows.
        stacked = f"SELECT unnest({texts(wanted)}) AS name, unnest([{', '.join(wanted)}]) AS cell FROM {rows}"
        checks = ", ".join(f"bool_and({tests[name]})" for name in names)
        if len(wanted) > _FEW_COLUMNS or len(names) > 1:
            found = {name: fits for name, *fits in run(f"SELECT name, {checks} FROM ({stacked}) GROUP BY 1")}
        else:
            found = {each: list(run(f"SELECT {checks} FROM (SELECT {each} AS cell FROM {rows})")[0]) for each in wanted}
        return {each: found.get(each, [None] * len(names)) for each in wanted}

    sampled = fitting(f"(FROM {relation} LIMIT 200)", list(unsettled), list(tests)) if columns else {}
    for index, name in enumerate(tests):
        possible = [raw for raw in unsettled if sampled[raw][index] is not False]
        for raw, (fits,) in fitting(relation, possible, [name]).items():
            if fits is not False:
                # A column of nulls is text.
                unsettled.pop(raw).target = TargetType(SqlType(name if fits else "text"))


def _fits(column: str, type_name: str, test: str) -> str:
    """Null for an empty cell. The usual spelling is tried first, since the full test is slow."""
    usual = f"{typed_text.plain(column, TargetType(SqlType(type_name)))} IS NOT NULL"
    if type_name == "numeric":
        usual = f"regexp_full_match({column}, {text(_USUAL_NUMBER)})"
    return f"CASE WHEN {usual} THEN true WHEN {typed_text.trimmed(column)} IS NOT NULL THEN {test} END"


def _tests(column: str, only_times: bool) -> dict[str, str]:
    """For each type, the narrowest first, whether a value fits it."""
    raw = typed_text.trimmed(column)
    either_order = f"COALESCE({typed_text.local_time(raw, 'day')}, {typed_text.local_time(raw, 'month')}) IS NOT NULL"
    looks_dated = f"regexp_matches({raw}, '^[A-Za-z0-9]{{1,9}}[-/. ][A-Za-z0-9]{{1,9}}[-/., ]+[0-9]{{1,4}}')"
    looks_dated += f" AND NOT regexp_full_match({raw}, '[0-9]+\\.[0-9]+\\.[0-9]{{1,2}}')"  # a version, such as 1.2.10

    def dated(type_name: str) -> str:
        quick = typed_text.plain(typed_text.offset_joined(raw), TargetType(SqlType(type_name)))
        return f"CASE WHEN {quick} IS NOT NULL THEN true WHEN {looks_dated} THEN {either_order} ELSE false END"

    times = {
        "date": f"CASE WHEN contains({raw}, ':') THEN false ELSE {dated('date')} END",
        "timestamptz": dated("timestamptz"),
    }
    if only_times:
        return times
    numeric = f"NOT regexp_matches({raw}, {text(_ONLY_LOOKS_NUMERIC)})"
    whole = f"regexp_full_match({raw}, '-?[0-9]+')"
    fits_bigint = f"TRY_CAST({raw} AS BIGINT) IS NOT NULL"
    spelt = f"({typed_text.is_number(raw, '.')} OR {typed_text.is_number(raw, ',')})"
    # NaN fits among numbers, but does not make a column one of numbers.
    in_words = f"regexp_full_match(lower({raw}), 'nan|-?inf(inity)?')"
    return {
        "bigint": f"{whole} AND {numeric} AND {fits_bigint}",
        # A longer whole number is an identifier, and a double would lose its last digits.
        "numeric": f"CASE WHEN NOT {in_words} THEN {numeric} AND if({whole}, {fits_bigint}, {spelt}) END",
        "boolean": f"lower({raw}) IN ('true', 'false')",
        **times,
        "time": f"regexp_full_match({raw}, '([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\\.[0-9]+)?')",
    }
