"""Where a CSV file's table is. DuckDB finds the delimiter; a title above the header is passed over."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from studio.errors import QueryFailed, StudioError
from studio.sources.files.sql_text import Run, literal_path, text

LONGEST_LINE = 16 * 2**20
_HEAD_ROWS = 40


@dataclass(frozen=True)
class Layout:
    path: Path
    encoding: str
    delimiter: str = ","
    escape: str = '"'
    width: int = 0
    header_row: int = 0  # among the rows that are not blank lines, from 0
    names: tuple[str | None, ...] = ()  # None above a column without a heading

    def reader(self, *, ragged: bool) -> str:
        """Rows of text in columns c0, c1 and so on. Ragged rows need DuckDB's slower, single-threaded reader."""
        columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(self.width + ragged))
        dialect = f"delim = {text(self.delimiter)}, quote = '\"', escape = {text(self.escape)}"
        padding = ", null_padding = true, parallel = false" if ragged else ""
        return f"read_csv({self.source()}, auto_detect = false, columns = {{{columns}}}, {dialect}{padding})"

    def source(self) -> str:
        settings = f"header = false, encoding = {text(self.encoding)}, max_line_size = {LONGEST_LINE}"
        return f"{text(literal_path(self.path))}, {settings}, hive_partitioning = false"


def find_layout(run: Run, path: Path, encoding: str, expected: Collection[str]) -> Layout:
    """`expected` holds the contract's column names, if there is one."""
    plain = Layout(path, encoding)
    wanted = {name.casefold() for name in expected}
    candidates = [_with_header(run, sniffed, wanted) for sniffed in _sniffed(run, plain)]
    layout = max(candidates, key=lambda each: (_known(each.names, wanted), sum(map(bool, each.names))))
    if not any(layout.names):
        raise StudioError(f"{path.name} is empty: it has no header row.")
    repeated = [name for name, times in Counter(n.casefold() for n in layout.names if n).items() if times > 1]
    if repeated:
        raise StudioError(f"The header of {path.name} has the column `{repeated[0]}` twice. Rename one.")
    return layout


def _sniffed(run: Run, plain: Layout) -> list[Layout]:
    """As a regular table, and as one with short rows, since a title or one bad row hides the delimiter otherwise."""
    found: dict[tuple[str, str], Layout] = {}
    for padding in ("false", "true"):
        options = f"all_varchar = true, quote = '\"', comment = '', sample_size = 2048, null_padding = {padding}"
        try:
            delimiter, escape, width = run(
                f"SELECT Delimiter, Escape, len(Columns) FROM sniff_csv({plain.source()}, {options})"
            )[0]
        except QueryFailed as failure:
            if padding == "true" and not found:
                raise
            if not failure.own_fault:
                raise
            continue
        escape = escape if escape == "\\" else '"'
        found[delimiter, escape] = replace(plain, delimiter=delimiter, escape=escape, width=width)
    return list(found.values())


def _with_header(run: Run, layout: Layout, wanted: set[str]) -> Layout:
    head = run(f"SELECT * FROM {layout.reader(ragged=True)[:-1]}, strict_mode = false) LIMIT {_HEAD_ROWS}")
    rows = [tuple((cell or "").strip() or None for cell in row[: layout.width]) for row in head]
    filled = [sum(map(bool, row)) for row in rows]

    def is_header(index: int) -> bool:
        return _known(rows[index], wanted) * 2 > min(len(wanted), filled[index]) if wanted else False

    wide = [index for index in range(len(rows)) if filled[index] * 2 > max(filled)]
    header = next(filter(is_header, wide), wide[0] if wide else 0)
    return replace(layout, header_row=header, names=rows[header] if rows else ())


def _known(names: tuple[str | None, ...], wanted: set[str]) -> int:
    return sum(name.casefold() in wanted for name in names if name)
