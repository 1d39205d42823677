"""The list of terms, under a heading for each table when the contract has several."""

from collections.abc import Callable, Sequence
from itertools import groupby

from rich.text import Text

from studio.negotiation.session import Line
from studio.tui.text import paint
from studio.tui.widgets.row_list import ListColumn, RowList


class TermList(RowList[Line | str]):
    """The cursor steps over the headings."""

    def __init__(self, columns: Sequence[ListColumn], cells: Callable[[Line], Sequence[Text]], headed: bool) -> None:
        super().__init__(columns, lambda row: self._heading(row) if isinstance(row, str) else cells(row))
        self._headed = headed

    @property
    def line(self) -> Line | None:
        return None if isinstance(self.current, str) else self.current

    def show_lines(self, lines: Sequence[Line], at: Callable[[Line], bool]) -> None:
        rows: list[Line | str] = []
        for table, within in groupby(lines, lambda line: line.term.example.table):
            rows += [table or "(all tables)"] * self._headed
            rows += within
        self.show(rows, next((i for i, row in enumerate(rows) if not isinstance(row, str) and at(row)), 0))

    def move_to(self, index: int) -> None:
        index = max(0, min(index, len(self.rows) - 1))
        if self.rows and isinstance(self.rows[index], str):
            index += -1 if 0 < index == self.cursor - 1 else 1
        if index and isinstance(self.rows[index - 1], str):
            super().move_to(index - 1)  # to bring the heading into view
        super().move_to(index)

    def _heading(self, table: str) -> list[Text]:
        return [paint(table, "bold accent"), *(Text() for _ in self.columns[1:])]
