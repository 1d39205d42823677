"""Parses numbers and dates in local spellings. All of a table's values decide its decimal mark and its date order."""

from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple

from studio.errors import StudioError
from studio.sources.files.staged_table import StagedColumn, StagedTable
from studio.sources.files.typed_text import DateOrder, DecimalMark, is_number, lenient, local_time, trimmed

_DATE_ADVICE = (
    "Write dates as 2026-01-31, or give the column a `format` such as dd/MM/yyyy in its `logicalTypeOptions`."
)


class _Votes(NamedTuple):
    only_first: int  # how many values fit only the first of two conventions
    only_second: int
    ambiguous: str | None  # names the first value that fits both, with different results


def parse_other_spellings(staged: StagedTable, delimiter: str) -> dict[StagedColumn, str]:
    """Parse again the columns that the fast parse left gaps in. Returns the condition for each one's misfits."""
    converted = [column for column in staged.columns if column.is_converted and column.has_text]
    gaps = staged.select(f"bool_or({column.raw} IS NOT NULL AND {column.typed} IS NULL)" for column in converted)
    again = list(compress(converted, gaps))
    if delimiter == ";" or any(column.target.kind == "number" for column in again):
        # Where one column has decimal commas, the dots of another mark thousands.
        again += [column for column in converted if column.target.kind == "number" and column not in again]
    mark, order = _decimal_mark(staged, again, delimiter), _date_order(staged, again)
    for column in again:
        value = lenient(column.raw, column.target, mark, column.target.date_order or order)
        unread = "true" if mark == "," and column.target.kind == "number" else f"{column.typed} IS NULL"
        staged.run(f"UPDATE {staged.relation} SET {column.typed} = {value} WHERE {unread} AND {column.raw} IS NOT NULL")
    return {column: f"{column.typed} IS NULL AND {trimmed(column.raw)} IS NOT NULL" for column in again}


def _decimal_mark(staged: StagedTable, columns: list[StagedColumn], delimiter: str) -> DecimalMark:
    # Between semicolons, the integer 1.000 may well be a thousand.
    kinds = ("number", "integer") if delimiter == ";" else ("number",)
    tests = {}
    for column in (column for column in columns if column.target.kind in kinds):
        # Between commas, a dot is a decimal point unless other values say otherwise.
        marked = f"contains({column.raw}, ',')" if delimiter != ";" else f"regexp_matches({column.raw}, '[.,]')"
        tests[column] = is_number(trimmed(column.raw), "."), is_number(trimmed(column.raw), ","), marked
    dots, commas, ambiguous = _count_votes(staged, tests)
    if dots == commas and ambiguous:
        raise StudioError(
            f"{ambiguous}, could have a decimal mark or a thousands mark, and no other value tells which. "
            "Save the file without thousands marks, with `.` as the decimal point."
        )
    return "," if commas > dots else "."


def _date_order(staged: StagedTable, columns: list[StagedColumn]) -> DateOrder:
    dates = [c for c in columns if c.target.kind in ("date", "timestamp") and not c.target.date_order]
    tests = {}
    for column in dates:
        day, month = (local_time(trimmed(column.raw), order) for order in ("day", "month"))
        tests[column] = f"{day} IS NOT NULL", f"{month} IS NOT NULL", f"{day} <> {month}"
    days, months, ambiguous = _count_votes(staged, tests)
    # A few impossible dates do not decide between the orders when both have some.
    if ambiguous and min(days, months) * 10 >= max(days, months):
        raise StudioError(f"{ambiguous}, could have the day or the month first. {_DATE_ADVICE}")
    order: DateOrder = "day" if days >= months else "month"
    _refuse_short_years(staged, dates, order)
    return order


def _refuse_short_years(staged: StagedTable, dates: list[StagedColumn], order: DateOrder) -> None:
    """26-01-31 is a day in 2026 as well as one in 2031. One value that cannot start with its year settles it."""
    tests = {}
    for column in dates:
        if staged.has_row(f"{column.raw} LIKE '__-__-__%'"):
            short = f"regexp_matches({column.raw}, '^ *[0-9]{{2}}-[0-9]{{2}}-[0-9]{{2}}( |$)')"
            last, first = (local_time(trimmed(column.raw), each) for each in (order, "year"))
            tests[column] = f"{short} AND {last} IS NOT NULL", f"{short} AND {first} IS NOT NULL", f"{last} <> {first}"
    years_last, _, ambiguous = _count_votes(staged, tests)
    if ambiguous and not years_last:
        raise StudioError(f"{ambiguous}, could have the year first or last. {_DATE_ADVICE}")


def _count_votes(staged: StagedTable, tests: Mapping[StagedColumn, tuple[str, str, str]]) -> _Votes:
    """Each column's tests say whether a value fits the first convention, fits the second, and differs between them."""
    only_first = only_second = 0
    ambiguous = None
    for column, (first, second, differs) in tests.items():
        values = f"SELECT {column.raw}, count(*) AS times, min(rowid) AS place FROM {staged.relation} GROUP BY 1"
        judged = f"SELECT *, {first} AS one, {second} AS other, one AND other AND {differs} AS unclear FROM ({values})"
        counts = "sum(times) FILTER (one AND NOT other), sum(times) FILTER (other AND NOT one)"
        example = f"min(place) FILTER (unclear), arg_min({column.raw}, place) FILTER (unclear)"
        one, other, row, value = staged.run(f"SELECT {counts}, {example} FROM ({judged})")[0]
        only_first, only_second = only_first + (one or 0), only_second + (other or 0)
        if ambiguous is None and row is not None:
            ambiguous = f"`{value}` in column `{column.name}`, {staged.row_name(row)}"
    return _Votes(only_first, only_second, ambiguous)
