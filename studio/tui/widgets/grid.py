"""A small table, drawn as text."""

from collections.abc import Sequence

from rich.text import Text

from studio.tui.text import paint

_WIDEST = 40


def grid(titles: Sequence[str], rows: Sequence[Sequence[Text]], widest: int = _WIDEST) -> Text:
    """A small table as lines of text, which do not wrap."""
    lines = [[paint(title, "bold muted") for title in titles], *([cell[: widest * 2] for cell in row] for row in rows)]
    widths = [min(max(cell.cell_len for cell in column), widest) for column in zip(*lines, strict=True)]
    for line in lines:
        for cell, width in zip(line, widths, strict=True):
            cell.plain = cell.plain.replace("\n", "↵").replace("\t", " ")
            cell.truncate(width, overflow="ellipsis", pad=True)
    return Text("\n", no_wrap=True).join(Text("  ").join(line) for line in lines)
