"""Loads CSV and TSV files into a typed table, in one parse."""

import re
from pathlib import Path

from studio.contract.wording import count
from studio.errors import QueryFailed, StudioError
from studio.sources.catalog import ColumnInfo
from studio.sources.files import typed_text
from studio.sources.files.conventions import parse_other_spellings
from studio.sources.files.csv_layout import CsvLayout, find_layout
from studio.sources.files.decompression import require_whole
from studio.sources.files.sql_text import Run
from studio.sources.files.staged_table import PRIVATE_SCHEMA, StagedColumn, StagedTable, require_same_columns
from studio.sources.files.type_inference import infer_types

_EMPTY_ROWS = f"{PRIVATE_SCHEMA}.empty_rows"


def load_csv(staged: StagedTable, paths: tuple[Path, ...], encoding: str) -> tuple[ColumnInfo, ...]:
    layouts = [find_layout(staged.run, path, encoding, staged.stated_names) for path in paths]
    # Semicolons hint at decimal commas, and one such file is enough to be wary of a dot.
    delimiter = ";" if any(layout.delimiter == ";" for layout in layouts) else ","
    headings = [(layout.path, list(filter(None, layout.names))) for layout in layouts]
    for other in headings[1:]:
        require_same_columns(headings[0], other)
    staged.set_columns(headings[0][1])
    converted = [column for column in staged.columns if column.is_converted]
    # Storing is most of the cost, so text that parses is dropped. A number's text may yet show the decimal mark.
    lean = [column for column in converted if column.target.kind != "number"]
    definitions = [f"{c.raw} VARCHAR" for c in staged.columns if c not in lean] + ["unread VARCHAR[]", "stray BOOLEAN"]
    definitions += [f"{column.typed} {column.target.storage}" for column in converted]
    staged.run(f"CREATE TABLE {staged.relation} ({', '.join(definitions)})")
    _insert(staged, layouts, lean)
    _spread_unread(staged, lean)
    inferred = [column for column in staged.columns if column.is_inferred]
    infer_types(staged, inferred)
    staged.add_typed_columns(inferred)
    return staged.publish(parse_other_spellings(staged, delimiter))


def _insert(staged: StagedTable, layouts: list[CsvLayout], lean: list[StagedColumn]) -> None:
    run, end = staged.run, 0
    for layout in layouts:
        require_whole(layout.path)
        if not (layout.regular and _succeeds(run, _insert_statement(staged, lean, layout))):
            run(_insert_statement(staged, lean, layout.regular_copy(staged.scratch / "copy")))
        _note_passed_over(staged, layout, run(f"SELECT nextval('{_EMPTY_ROWS}') - 1")[0][0])
        # A failed insert uses up rowids, so they are asked for and not counted.
        first, last = staged.select(["min(rowid)", "max(rowid)"], f"rowid >= {end}")
        if first is not None:
            staged.files.append((first, layout.path))
            end = last + 1
            _refuse_totals(staged, last, lean)
    (stray,) = staged.select(["min(rowid)"], "stray")
    if stray is not None:
        raise StudioError(f"There is a value under no heading in {staged.row_name(stray)}. Name its column.")


def _insert_statement(staged: StagedTable, lean: list[StagedColumn], layout: CsvLayout) -> str:
    """A row keeps the text of the `lean` columns only if one of them fails to parse, as the list `unread`."""
    places = {name.casefold(): index for index, name in enumerate(layout.names) if name}
    cells = {column: f"c{places[column.name.casefold()]}" for column in staged.columns}
    typed = {c.typed: typed_text.plain(cell, c.target) for c, cell in cells.items() if c.is_converted}
    gaps = " OR ".join(f"({column.typed} IS NULL AND {cells[column]} IS NOT NULL)" for column in lean)
    unread = f"CASE WHEN {gaps} THEN [{', '.join(cells.pop(column) for column in lean)}] END" if lean else "NULL"
    # An unnamed first column is a data frame's index, and is left out.
    unnamed = (typed_text.trimmed(f"c{index}") for index, name in enumerate(layout.names) if index and not name)
    stray = " OR ".join(f"{cell} IS NOT NULL" for cell in unnamed) or "false"
    values = ", ".join([*cells.values(), unread, stray, *typed])
    parsed = "".join(f", {value} AS {column}" for column, value in typed.items())
    # In a file of one column, an empty line is how a null is written.
    filled = " OR ".join(f"c{index} IS NOT NULL" for index in range(1, len(layout.names)))
    empty = f"CASE WHEN {filled} THEN false ELSE {typed_text.trimmed('c0')} IS NULL END" if filled else "false"
    # A sequence counts the empty rows in passing. A failed insert leaves its count behind.
    wanted = f"CASE WHEN {empty} THEN nextval('{_EMPTY_ROWS}') < 0 ELSE true END"
    rows = f"SELECT *{parsed} FROM {layout.reader()} WHERE {wanted}"
    return f"CREATE OR REPLACE SEQUENCE {_EMPTY_ROWS}; INSERT INTO {staged.relation} SELECT {values} FROM ({rows})"


def _note_passed_over(staged: StagedTable, layout: CsvLayout, empty_rows: int) -> None:
    """A spreadsheet writes an empty row as `,,`, and a database writes a row of nulls so."""
    if empty_rows:
        staged.passed_over.append(
            f"Passed over {count(empty_rows, 'empty row')} in {layout.path.name}, with delimiters and no value. "
            "As a row of nulls, it would break `required`."
        )
    if layout.full_rows_above:
        staged.passed_over.append(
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


def _spread_unread(staged: StagedTable, lean: list[StagedColumn]) -> None:
    """Restore the text of the values that the fast parse failed on, in a column of its own for each column."""
    texts = {column: f"CASE WHEN {column.typed} IS NULL THEN unread[{i}] END" for i, column in enumerate(lean, 1)}
    found = staged.select((f"count({text})" for text in texts.values()), "unread IS NOT NULL")
    for column, unread in zip(lean, found, strict=True):
        column.has_text = unread > 0
    staged.add_columns({column.raw: ("VARCHAR", text) for column, text in texts.items() if column.has_text})


def _refuse_totals(staged: StagedTable, last: int, lean: list[StagedColumn]) -> None:
    """A spreadsheet's sums would be checked as if they were data."""
    unread = {column: f"COALESCE(unread[{i}], CAST({column.typed} AS VARCHAR))" for i, column in enumerate(lean, 1)}
    cells = staged.select((unread.get(column, column.raw) for column in staged.columns), f"rowid = {last}")
    label = next((cell for cell in cells if cell), "")
    if None in cells and re.fullmatch(r"(grand )?totals?:?|sum:?", label.strip(), re.IGNORECASE):
        raise StudioError(f"The last row, {staged.row_name(last)}, looks like a row of totals. Delete it.")
