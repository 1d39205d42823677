"""Finds a CSV file's delimiter, quoting and header, and rewrites an irregular file for DuckDB's reader."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from studio.errors import QueryFailed, StudioError
from studio.sources.files.csv_header import header_index, is_data, known
from studio.sources.files.decompression import opened
from studio.sources.files.sql_text import Run, literal_path, text

LONGEST_LINE = 16 * 2**20
_BLOCK = 64 * 2**20  # the quickest of the sizes from 2 to 128 MiB
_HEAD_ROWS = 40
_DELIMITERS = ",;\t|"


class BadQuote(StudioError):
    pass


class NoHeader(StudioError):
    pass


@dataclass(frozen=True)
class CsvLayout:
    path: Path
    encoding: str = "utf-8"
    delimiter: str = ","
    escape: str = '"'
    rows_above: int = 0  # the title, blank lines and the header
    names: tuple[str, ...] = ()  # empty above a column without a heading
    longest_line: int = 2**19  # DuckDB sniffs a block of 16 times this
    spaced: bool = False  # a space follows each delimiter
    quoted: bool = True
    full_rows_above: int = 0  # those above the header that are as wide as it, and so may be data

    @property
    def regular(self) -> bool:
        return self.quoted and not self.spaced and not any("\n" in name for name in self.names)

    def reader(self) -> str:
        """DuckDB's fast reader, which fails on any irregular row. It gives text in columns c0, c1 and so on."""
        columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(self.names)))
        dialect = f"delim = {text(self.delimiter)}, quote = '\"', escape = {text(self.escape)}"
        shape = f"auto_detect = false, columns = {{{columns}}}, skip = {self.rows_above}, buffer_size = {_BLOCK}"
        return f"read_csv({_source(self)}, {shape}, {dialect})"

    def regular_copy(self, target: Path) -> "CsvLayout":
        """The data with full rows and one kind of line end. DuckDB's own lenient modes drop rows silently."""
        width = len(self.names)
        with _rows(self) as rows, target.open("w", encoding="utf-8", newline="") as file:
            write = csv.writer(file).writerow
            for row in islice(rows, self.rows_above, None):
                if any(cell.strip() for cell in row[width:]):
                    raise StudioError(
                        f"Line {rows.line_num:,} of {self.path.name} has more cells than the header. "
                        "Put quotes around a value that holds the delimiter."
                    )
                if width == 1 or len(row) > 1 or "".join(row).strip():
                    write(row[:width] + [""] * (width - len(row)))
        return CsvLayout(target, names=self.names, longest_line=LONGEST_LINE)


def find_layout(run: Run, path: Path, encoding: str, expected: Collection[str]) -> CsvLayout:
    """`expected` holds the contract's column names, if there is one."""
    plain, wanted = CsvLayout(path, encoding), {name.casefold() for name in expected}
    candidates: list[CsvLayout] = []
    failures: list[StudioError] = []
    for sniffed in _sniffed(run, plain):
        try:
            candidates.append(_with_header(sniffed, wanted))
        except (BadQuote, NoHeader) as failure:
            failures.append(failure)
        if len(wanted) > 1 and any(known(each.names, wanted) == len(wanted) for each in candidates):
            break
    layout = max(candidates, key=lambda each: (known(each.names, wanted), sum(map(bool, each.names))), default=plain)
    if len(layout.names) < 2 or not known(layout.names, wanted):
        layout = _by_first_line(layout, wanted, failures)
    if not any(layout.names):
        raise StudioError(f"{path.name} is empty: it has no header row.")
    repeated = [name for name, times in Counter(n.casefold() for n in layout.names if n).items() if times > 1]
    if repeated:
        raise StudioError(f"The header of {path.name} has the column `{repeated[0]}` twice. Rename one.")
    return layout


def _by_first_line(layout: CsvLayout, wanted: set[str], failures: list[StudioError]) -> CsvLayout:
    """Where the rows mislead DuckDB: a broken one hides the delimiter, and a lone column's values may hold any."""
    with opened(layout.path, layout.encoding) as file:
        line, *below = [line.strip() for line in islice(file, _HEAD_ROWS) if line.strip()] or [""]
    bare = re.sub('"[^"]*"', "", line)
    delimiter = max(_DELIMITERS, key=bare.count)
    decimals = below and all(re.fullmatch("[-0-9.]+(,[0-9]+)?", each) for each in below)
    from_first_split = list(dropwhile(lambda each: layout.delimiter not in each, below))
    whole = sum(layout.delimiter not in each for each in from_first_split)
    seldom_split = len(layout.names) > 1 and whole * 2 >= len(from_first_split) and '"' not in "".join(below)
    if line.strip('"').casefold() in wanted or (delimiter not in bare and (decimals or seldom_split)):
        return _with_header(replace(layout, delimiter="\t"), wanted)
    if len(layout.names) < 2 and delimiter in bare and not known(layout.names, wanted):
        return _with_header(replace(layout, delimiter=delimiter), wanted)
    if failures and len(layout.names) < 2 and not known(layout.names, wanted):
        raise failures[0]
    return layout


def _source(layout: CsvLayout) -> str:
    settings = f"header = false, encoding = {text(layout.encoding)}, max_line_size = {layout.longest_line}"
    return f"{text(literal_path(layout.path))}, {settings}, hive_partitioning = false"


@contextmanager
def _rows(layout: CsvLayout) -> Iterator[Any]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    with opened(layout.path, layout.encoding) as file:
        rows = csv.reader(
            file,
            delimiter=layout.delimiter,
            quoting=csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE,
            escapechar=None if layout.escape == '"' else layout.escape,
            skipinitialspace=layout.spaced,
            strict=True,
        )
        try:
            yield rows
        except csv.Error:
            raise BadQuote(
                f"{layout.path.name} has a quote that is not closed, at or above line {rows.line_num:,}."
            ) from None


def _sniffed(run: Run, plain: CsvLayout) -> Iterator[CsvLayout]:
    """As a regular table, and as one with short rows, since a title or one bad row hides the delimiter otherwise."""
    found = []
    for lenient in (False, True):
        options = f"all_varchar = true, quote = '\"', comment = '', sample_size = 2048, null_padding = {lenient}"
        with suppress(QueryFailed):
            delimiter, escape = run(
                f"SELECT Delimiter, Escape FROM sniff_csv({_source(plain)}, {options}, strict_mode = {not lenient})"
            )[0]
            layout = replace(plain, delimiter=delimiter, escape=escape if escape == "\\" else '"')
            if layout not in found:
                found.append(layout)
                yield layout
    if not found:
        yield plain


def _with_header(layout: CsvLayout, wanted: set[str]) -> CsvLayout:
    try:
        with _rows(layout) as reader:
            head = list(islice(reader, _HEAD_ROWS))
    except BadQuote:
        # Databases write tab-separated text with no quoting, so a quote there can be part of a value.
        if layout.delimiter != "\t":
            raise
        return _with_header(replace(layout, quoted=False), wanted)
    rows = [tuple(cell.strip() for cell in row) for row in head]
    if (header := header_index(rows, wanted)) is None:
        return layout
    if not layout.spaced and len(head[header]) > 1 and all(cell.startswith(" ") for cell in head[header][1:]):
        return _with_header(replace(layout, spaced=True), wanted)
    names, below = rows[header], next(filter(any, rows[header + 1 :]), ())
    if not known(names, wanted) and is_data(names, below):
        raise NoHeader(f"{layout.path.name} has no header: row {header + 1} holds values. Add a row of column names.")
    full = [row for row in rows[:header] if len(row) == len(names) and sum(map(bool, row)) * 2 > len(names)]
    if len(names) > 1 and any(is_data(row, below) for row in full):
        raise NoHeader(
            f"{layout.path.name} has values above its header, which is row {header + 1}. Move it to the top."
        )
    return replace(layout, rows_above=header + 1, names=names, full_rows_above=len(full))
