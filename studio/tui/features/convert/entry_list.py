"""The list of outcomes for each check or rule in an import or an export."""

from rich.text import Text
from textual.containers import Vertical
from textual.widgets import Static

from studio.formats.account import AccountEntry, Fate, is_exact, summary
from studio.tui.text import paint, prose
from studio.tui.widgets.row_list import ListColumn, RowList

_FATES = {
    Fate.CARRIED: ("✓", "success"),
    Fate.CHANGED: ("▲", "warning"),
    Fate.CUSTOM: ("▲", "warning"),
    Fate.LEFT_OUT: ("✗", "error"),
    Fate.NOTE: ("–", "muted"),
}


class EntryList(Vertical):
    """Entries, with the whole reason of the one under the cursor."""

    DEFAULT_CSS = "EntryList { height: 1fr; } EntryList > Static { height: auto; max-height: 4; min-height: 2; }"

    def __init__(self) -> None:
        columns = [ListColumn("LINE", 5, right=True), ListColumn("OUTCOME", 16), ListColumn("WHAT")]
        self.rows: RowList[AccountEntry] = RowList(columns, _entry_cells)
        self._reason = Static()
        super().__init__(self.rows, self._reason)

    def show(self, entries: list[AccountEntry]) -> None:
        self.rows.show(entries, 0)
        self.on_row_list_moved()

    def on_row_list_moved(self) -> None:
        entry = self.rows.current
        where = f"{entry.file.name}: " if entry and entry.file else ""
        self._reason.update(prose(f"{where}{entry.reason or 'Carried over exactly.'}" if entry else ""))


def summary_line(entries: list[AccountEntry], noun: str) -> Text:
    sign, role = _FATES[Fate.CARRIED if is_exact(entries) else Fate.CHANGED]
    return paint(f"{sign} {summary(entries, noun)}", f"bold {role}")


def _entry_cells(entry: AccountEntry) -> list[Text]:
    sign, role = _FATES[entry.fate]
    return [paint(entry.line, "muted"), paint(f"{sign} {entry.fate}", role), paint(entry.what)]
