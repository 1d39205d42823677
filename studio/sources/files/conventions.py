"""Which way a table writes its decimals and its dates, decided by all its values. Where they cannot tell, we ask."""

from collections.abc import Callable, Mapping

from studio.errors import StudioError
from studio.sources.files import typed_text
from studio.sources.files.sql_text import Run
from studio.sources.files.typed_text import DateOrder, DecimalMark, Target

Place = Callable[[int], str]  # from a rowid to words such as "row 12 of orders.csv"


def decimal_mark(
    run: Run, relation: str, columns: Mapping[str, tuple[str, Target]], delimiter: str, place: Place
) -> DecimalMark:
    """`columns` maps each column of text to its name and its target."""
    # Between semicolons, the integer 1.000 may well be a thousand.
    kinds = ("number", "integer") if delimiter == ";" else ("number",)
    numbers = {raw: name for raw, (name, target) in columns.items() if target.kind in kinds}
    readings = {}
    for raw in numbers:
        value = typed_text.trimmed(raw)
        # Between commas, a dot is a decimal point unless other values say otherwise.
        marked = f"contains({raw}, ',')" if delimiter != ";" else f"regexp_matches({raw}, '[.,]')"
        readings[raw] = typed_text.is_number(value, "."), typed_text.is_number(value, ","), marked
    dots, commas, unclear = _evidence(run, relation, readings)
    if dots == commas and unclear:
        raw, row, value = unclear
        raise StudioError(
            f"`{value}` in column `{numbers[raw]}`, {place(row)}, could have a decimal mark or a thousands mark, "
            "and no other value tells which. Save the file without thousands marks, with `.` as the decimal point."
        )
    return "," if commas > dots else "."


def date_order(run: Run, relation: str, columns: Mapping[str, tuple[str, Target]], place: Place) -> DateOrder:
    dates = {raw: name for raw, (name, t) in columns.items() if t.kind in ("date", "timestamp") and not t.date_order}
    readings = {}
    for raw in dates:
        day, month = (typed_text.local_time(typed_text.trimmed(raw), order) for order in ("day", "month"))
        readings[raw] = f"{day} IS NOT NULL", f"{month} IS NOT NULL", f"{day} <> {month}"
    days, months, unclear = _evidence(run, relation, readings)
    # A few impossible dates do not decide between the orders when both have some.
    if unclear and min(days, months) * 10 >= max(days, months):
        raise _unclear_date(unclear, dates, "day or the month first", place)
    order: DateOrder = "day" if days >= months else "month"
    _refuse_short_years(run, relation, dates, order, place)
    return order


def _refuse_short_years(run: Run, relation: str, dates: Mapping[str, str], order: DateOrder, place: Place) -> None:
    """26-01-31 is a day in 2026 as well as one in 2031. One value that cannot start with its year settles it."""
    readings = {}
    for raw in dates:
        short = f"regexp_matches({raw}, '^ *[0-9]{{2}}-[0-9]{{2}}-[0-9]{{2}}( |$)')"
        last, first = (typed_text.local_time(typed_text.trimmed(raw), each) for each in (order, "year"))
        readings[raw] = f"{short} AND {last} IS NOT NULL", f"{short} AND {first} IS NOT NULL", f"{last} <> {first}"
    dashed = {
        raw: each
        for raw, each in readings.items()
        if run(f"SELECT 1 FROM {relation} WHERE {raw} LIKE '__-__-__%' LIMIT 1")
    }
    years_last, _, unclear = _evidence(run, relation, dashed)
    if unclear and not years_last:
        raise _unclear_date(unclear, dates, "year first or last", place)


def _unclear_date(found: tuple[str, int, str], dates: Mapping[str, str], doubt: str, place: Place) -> StudioError:
    raw, row, value = found
    return StudioError(
        f"`{value}` in column `{dates[raw]}`, {place(row)}, could have the {doubt}. Write dates "
        "as 2026-01-31, or give the column a `format` such as dd/MM/yyyy in its `logicalTypeOptions`."
    )


def _evidence(
    run: Run, relation: str, readings: Mapping[str, tuple[str, str, str]]
) -> tuple[int, int, tuple[str, int, str] | None]:
    """How many values fit only the first reading, how many only the second, and the first that differs by reading."""
    only_first = only_second = 0
    unclear = None
    for raw, (first, second, differs) in readings.items():
        values = f"SELECT {raw}, count(*) AS times, min(rowid) AS place FROM {relation} GROUP BY 1"
        judged = f"SELECT *, {first} AS one, {second} AS other, one AND other AND {differs} AS unclear FROM ({values})"
        counts = "sum(times) FILTER (one AND NOT other), sum(times) FILTER (other AND NOT one)"
        one, other, row, value = run(
            f"SELECT {counts}, min(place) FILTER (unclear), arg_min({raw}, place) FILTER (unclear) FROM ({judged})"
        )[0]
        only_first, only_second = only_first + (one or 0), only_second + (other or 0)
        unclear = unclear or (None if row is None else (raw, row, value))
    return only_first, only_second, unclear
