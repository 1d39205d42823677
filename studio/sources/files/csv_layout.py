"""Where a CSV file's table is. DuckDB finds the delimiter; a title above the header is passed over."""

import csv
import gzip
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from studio.errors import QueryFailed, StudioError
from studio.sources.files.sql_text import Run, literal_path, text

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LONGEST_LINE = 16 * 2**20
_HEAD_ROWS = 40
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".zst": zstd.open}


@dataclass(frozen=True)
class Layout:
    path: Path
    encoding: str = "utf-8"
    delimiter: str = ","
    escape: str = '"'
    rows_above: int = 0  # the title, blank lines and the header
    names: tuple[str, ...] = ()  # empty above a column without a heading
    longest_line: int = 2**19  # DuckDB reads in blocks of 16 times this, and small blocks are quicker
    spaced: bool = False  # a space follows each delimiter

    @property
    def regular(self) -> bool:
        return not self.spaced and not any("\n" in name for name in self.names)

    def reader(self) -> str:
        """DuckDB's quick reader, which fails on any irregular row. It gives text in columns c0, c1 and so on."""
        columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(self.names)))
        dialect = f"delim = {text(self.delimiter)}, quote = '\"', escape = {text(self.escape)}"
        shape = f"auto_detect = false, columns = {{{columns}}}, skip = {self.rows_above}"
        return f"read_csv({_source(self)}, {shape}, {dialect})"

    def regular_copy(self, target: Path) -> "Layout":
        """The data with full rows and one kind of line end. DuckDB's own lenient modes drop rows without a word."""
        width = len(self.names)
        with _rows(self) as rows, target.open("w", encoding="utf-8", newline="") as file:
            write = csv.writer(file).writerow
            for row in islice(rows, self.rows_above, None):
                if any(cell.strip() for cell in row[width:]):
                    raise StudioError(
                        f"Line {rows.line_num:,} of {self.path.name} has more cells than the header. "
                        "Put quotes around a value that holds the delimiter."
                    )
                if row or width == 1:
                    write(row[:width] + [""] * (width - len(row)))
        return Layout(target, names=self.names, longest_line=LONGEST_LINE)


def find_layout(run: Run, path: Path, encoding: str, expected: Collection[str]) -> Layout:
    """`expected` holds the contract's column names, if there is one."""
    plain, wanted = Layout(path, encoding), {name.casefold() for name in expected}
    candidates, failures = [], []
    for sniffed in _sniffed(run, plain) or [plain]:
        try:
            candidates.append(_with_header(sniffed, wanted))
        except StudioError as failure:
            failures.append(failure)
    if not candidates:
        raise failures[0]
    layout = max(candidates, key=lambda each: (_known(each.names, wanted), sum(map(bool, each.names))))
    if not any(layout.names):
        raise StudioError(f"{path.name} is empty: it has no header row.")
    repeated = [name for name, times in Counter(n.casefold() for n in layout.names if n).items() if times > 1]
    if repeated:
        raise StudioError(f"The header of {path.name} has the column `{repeated[0]}` twice. Rename one.")
    return layout


def _source(layout: Layout) -> str:
    settings = f"header = false, encoding = {text(layout.encoding)}, max_line_size = {layout.longest_line}"
    return f"{text(literal_path(layout.path))}, {settings}, hive_partitioning = false"


@contextmanager
def _rows(layout: Layout) -> Iterator[Any]:
    path, encoding = layout.path, layout.encoding.replace("utf-8", "utf-8-sig")
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    escape = None if layout.escape == '"' else layout.escape
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding, newline="") as file:
            rows = csv.reader(
                file, delimiter=layout.delimiter, escapechar=escape, skipinitialspace=layout.spaced, strict=True
            )
            yield rows
    except UnicodeError:
        raise StudioError(f"{path.name} is not {layout.encoding.upper()} text. Save it as UTF-8.") from None
    except csv.Error:
        raise StudioError(f"{path.name} has a quote that is not closed, at or above line {rows.line_num:,}.") from None
    except (OSError, EOFError, zstd.ZstdError) as error:
        raise StudioError(f"Cannot read {path.name}: {getattr(error, 'strerror', None) or error}.") from None


def _sniffed(run: Run, plain: Layout) -> list[Layout]:
    """As a regular table, and as one with short rows, since a title or one bad row hides the delimiter otherwise."""
    found = []
    for lenient in (False, True):
        options = f"all_varchar = true, quote = '\"', comment = '', sample_size = 2048, null_padding = {lenient}"
        with suppress(QueryFailed):
            delimiter, escape = run(
                f"SELECT Delimiter, Escape FROM sniff_csv({_source(plain)}, {options}, strict_mode = {not lenient})"
            )[0]
            found.append(replace(plain, delimiter=delimiter, escape=escape if escape == "\\" else '"'))
    return list(dict.fromkeys(found))


def _with_header(layout: Layout, wanted: set[str]) -> Layout:
    with _rows(layout) as reader:
        head = list(islice(reader, _HEAD_ROWS))
    rows = [tuple(cell.strip() for cell in row) for row in head]
    filled = [sum(map(bool, row)) for row in rows]
    wide = [index for index, cells in enumerate(filled) if cells * 2 > max(filled)]
    if not wide:
        return layout
    named = (index for index in wide if _known(rows[index], wanted) * 2 > min(len(wanted), filled[index]))
    header = next(named, wide[0])
    if not layout.spaced and len(head[header]) > 1 and all(cell.startswith(" ") for cell in head[header][1:]):
        return _with_header(replace(layout, spaced=True), wanted)
    return replace(layout, rows_above=header + 1, names=rows[header])


def _known(names: tuple[str, ...], wanted: set[str]) -> int:
    return sum(name.casefold() in wanted for name in names)
