"""CSV and TSV files, parsed once into a typed table."""

import re
from collections.abc import Callable
from pathlib import Path

from studio.contract.wording import count
from studio.errors import QueryFailed, StudioError
from studio.sources.catalog import ColumnInfo
from studio.sources.files import conventions, typed_text
from studio.sources.files.column_types import inferred_targets
from studio.sources.files.csv_layout import Layout, find_layout
from studio.sources.files.decompression import require_whole
from studio.sources.files.sql_text import Run
from studio.sources.files.staged_table import PRIVATE_SCHEMA, StagedColumn, Staging, require_same_columns

_EMPTY_ROWS = f"{PRIVATE_SCHEMA}.empty_rows"
Expect = Callable[[str, int], StagedColumn]  # from a file's column name and its index to what the contract says


def load_csv(
    staging: Staging, paths: tuple[Path, ...], encoding: str, expected_names: list[str], expect: Expect
) -> tuple[ColumnInfo, ...]:
    layouts = [find_layout(staging.run, path, encoding, expected_names) for path in paths]
    # Semicolons hint at decimal commas, and one such file is enough to be wary of a dot.
    delimiter = ";" if any(layout.delimiter == ";" for layout in layouts) else ","
    headings = [(layout.path, _names(layout)) for layout in layouts]
    for other in headings[1:]:
        require_same_columns(headings[0], other)
    staging.columns = [expect(name, index) for index, name in enumerate(headings[0][1])]
    converted = [column for column in staging.columns if column.target and column.target.kind != "string"]
    # Storing is most of the cost, so text that was read is let go. A number's may yet show the decimal mark.
    lean = [column for column in converted if column.target and column.target.kind != "number"]
    definitions = [f"{c.raw} VARCHAR" for c in staging.columns if c not in lean] + ["unread VARCHAR[]", "stray BOOLEAN"]
    definitions += [f"{column.typed} {column.target.storage}" for column in converted if column.target]
    staging.run(f"CREATE TABLE {staging.relation} ({', '.join(definitions)})")
    _insert(staging, layouts, converted, lean)
    _spread_unread(staging, lean)
    _infer(staging, [column for column in staging.columns if column.target is None])
    return staging.publish(read_other_spellings(staging, delimiter))


def read_other_spellings(staging: Staging, delimiter: str) -> dict[int, str]:
    """Read again the columns that the quick reading left gaps in, and give the condition for their misfits."""
    run, relation = staging.run, staging.relation
    converted = {
        c.index: (c, c.target) for c in staging.columns if c.target and c.target.kind != "string" and c.has_text
    }
    if not converted:
        return {}
    gaps = ", ".join(f"bool_or({c.raw} IS NOT NULL AND {c.typed} IS NULL)" for c, _ in converted.values())
    again = dict(
        each for each, gap in zip(converted.items(), run(f"SELECT {gaps} FROM {relation}")[0], strict=True) if gap
    )
    if delimiter == ";" or any(target.kind == "number" for _, target in again.values()):
        # Where one column has decimal commas, the dots of another mark thousands.
        again |= {index: pair for index, pair in converted.items() if pair[1].kind == "number"}
    if not again:
        return {}
    named = {column.raw: (column.name, target) for column, target in again.values()}
    mark = conventions.decimal_mark(run, relation, named, delimiter, staging.place)
    order = conventions.date_order(run, relation, named, staging.place)
    for column, target in again.values():
        reading = typed_text.lenient(column.raw, target, mark, target.date_order or order)
        unread = "true" if mark == "," and target.kind == "number" else f"{column.typed} IS NULL"
        run(f"UPDATE {relation} SET {column.typed} = {reading} WHERE {unread} AND {column.raw} IS NOT NULL")
    return {i: f"{c.typed} IS NULL AND {typed_text.trimmed(c.raw)} IS NOT NULL" for i, (c, _) in again.items()}


def add_typed_columns(staging: Staging, columns: list[StagedColumn]) -> None:
    readings = {
        column.typed: (column.target.storage, typed_text.plain(column.raw, column.target))
        for column in columns
        if column.target and column.target.kind != "string"
    }
    add_columns(staging, readings)


def add_columns(staging: Staging, readings: dict[str, tuple[str, str]]) -> None:
    """Each new column's name, with its type and its value."""
    if readings and staging.rewrite(["*", *(f"{reading} AS {typed}" for typed, (_, reading) in readings.items())]):
        return
    alter = f"ALTER TABLE {staging.relation}"
    for typed, (storage, reading) in readings.items():
        # Changing a column's type rewrites it in parallel, where an UPDATE would go row by row.
        staging.run(f"{alter} ADD COLUMN {typed} BOOLEAN; {alter} ALTER {typed} TYPE {storage} USING {reading}")


def _names(layout: Layout) -> list[str]:
    return [name for name in layout.names if name]


def _insert(staging: Staging, layouts: list[Layout], converted: list[StagedColumn], lean: list[StagedColumn]) -> None:
    run, relation = staging.run, staging.relation
    end = 0
    for layout in layouts:
        require_whole(layout.path)
        places = {name.casefold(): index for index, name in enumerate(layout.names) if name}
        cells = {column.index: f"c{places[column.name.casefold()]}" for column in staging.columns}
        typed = {c: typed_text.plain(cells[c.index], c.target) for c in converted if c.target}
        spare = [cells.pop(column.index) for column in lean]
        gaps = " OR ".join(f"({c.typed} IS NULL AND {cell} IS NOT NULL)" for c, cell in zip(lean, spare, strict=True))
        unread = f"CASE WHEN {gaps} THEN [{', '.join(spare)}] END" if lean else "NULL"
        # An unnamed first column is a data frame's index, and is left out.
        unnamed = (typed_text.trimmed(f"c{index}") for index, name in enumerate(layout.names) if index and not name)
        stray = " OR ".join(f"{cell} IS NOT NULL" for cell in unnamed) or "false"
        values = ", ".join([*cells.values(), unread, stray, *(column.typed for column in typed)])
        readings = "".join(f", {reading} AS {column.typed}" for column, reading in typed.items())
        # In a file of one column, an empty line is how a null is written.
        first_cell, *others = (f"c{index}" for index in range(len(layout.names)))
        filled = " OR ".join(f"{cell} IS NOT NULL" for cell in others)
        # A sequence counts the empty rows in passing. A failed insert leaves its count behind.
        empty = (
            f"CASE WHEN {filled} THEN false ELSE {typed_text.trimmed(first_cell)} IS NULL END" if others else "false"
        )
        wanted = f"CASE WHEN {empty} THEN nextval('{_EMPTY_ROWS}') < 0 ELSE true END"
        insert = f"CREATE OR REPLACE SEQUENCE {_EMPTY_ROWS}; INSERT INTO {relation} SELECT {values}"
        insert += f" FROM (SELECT *{readings} FROM"
        if not (layout.regular and _succeeds(run, f"{insert} {layout.reader()} WHERE {wanted})")):
            run(f"{insert} {layout.regular_copy(staging.scratch / 'copy').reader()} WHERE {wanted})")
        _note_passed_over(staging, layout, run(f"SELECT nextval('{_EMPTY_ROWS}') - 1")[0][0])
        # A failed insert uses up rowids, so they are asked for and not counted.
        first, last = run(f"SELECT min(rowid), max(rowid) FROM {relation} WHERE rowid >= {end}")[0]
        if first is not None:
            staging.files.append((first, layout.path))
            end = last + 1
            _refuse_totals(staging, last, lean)
    stray = run(f"SELECT min(rowid) FROM {relation} WHERE stray")[0][0]
    if stray is not None:
        raise StudioError(f"There is a value under no heading in {staging.place(stray)}. Name its column.")


def _note_passed_over(staging: Staging, layout: Layout, empty_rows: int) -> None:
    """A spreadsheet writes an empty row as `,,`, and a database writes a row of nulls so."""
    if empty_rows:
        staging.passed_over.append(
            f"Passed over {count(empty_rows, 'empty row')} in {layout.path.name}, with delimiters and no value. "
            "As a row of nulls, it would break `required`."
        )
    if layout.full_rows_above:
        staging.passed_over.append(
            f"Passed over {count(layout.full_rows_above, 'full row')} above the header of {layout.path.name}."
        )


def _succeeds(run: Run, sql: str) -> bool:
    try:
        run(sql)
    except QueryFailed as failure:
        if not failure.own_fault:
            raise
        return False
    return True


def _spread_unread(staging: Staging, lean: list[StagedColumn]) -> None:
    """Give back its own text to each column that has values which the quick reading left unread."""
    texts = {column: f"CASE WHEN {column.typed} IS NULL THEN unread[{i}] END" for i, column in enumerate(lean, 1)}
    if not texts:
        return
    counts = ", ".join(f"count({text})" for text in texts.values())
    found = staging.run(f"SELECT {counts} FROM {staging.relation} WHERE unread IS NOT NULL")[0]
    for column, unread in zip(lean, found, strict=True):
        column.has_text = unread > 0
    add_columns(staging, {column.raw: ("VARCHAR", text) for column, text in texts.items() if column.has_text})


def _refuse_totals(staging: Staging, last: int, lean: list[StagedColumn]) -> None:
    """A spreadsheet's sums would be checked as if they were data."""
    unread = {column: f"COALESCE(unread[{i}], CAST({column.typed} AS VARCHAR))" for i, column in enumerate(lean, 1)}
    texts = (unread.get(column, column.raw) for column in staging.columns)
    cells = staging.run(f"SELECT {', '.join(texts)} FROM {staging.relation} WHERE rowid = {last}")[0]
    label = next((cell for cell in cells if cell), "")
    if None in cells and re.fullmatch(r"(grand )?totals?:?|sum:?", label.strip(), re.IGNORECASE):
        raise StudioError(f"The last row, {staging.place(last)}, looks like a row of totals. Delete it.")


def _infer(staging: Staging, columns: list[StagedColumn]) -> None:
    targets = inferred_targets(staging.run, staging.relation, [column.raw for column in columns])
    for column, target in zip(columns, targets, strict=True):
        column.target = target
    add_typed_columns(staging, columns)
