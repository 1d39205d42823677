"""Which of the main screen's panes are shown, and how much room each gets."""

from dataclasses import dataclass

from studio.workspace.settings import UserSettings

PANES = ("tables", "rules", "yaml", "details")
NARROW = 110
_RULES_WIDTH = 76  # for a rule's words beside its column, its value and its result
_YAML_WIDTH = 48
_TABLES_WIDTHS = (28, 36, 56)  # the least, the most, and the most while in use


@dataclass
class Layout:
    """The user's choices are remembered."""

    settings: UserSettings
    active: str = "tables"
    beside_rules: str = "yaml"  # where there is room for only one of the two

    @property
    def is_zoomed(self) -> bool:
        return self.settings.get("zoom") == "on"

    @property
    def hidden(self) -> set[str]:
        return set(self.settings.get("hiddenPanes").split()) & (set(PANES) - {"rules"})

    def toggle_zoom(self) -> None:
        self.settings.remember("zoom", "off" if self.is_zoomed else "on")

    def toggle_hidden(self, pane: str) -> None:
        self.settings.remember("hiddenPanes", " ".join(sorted(self.hidden ^ {pane})))

    def activate(self, pane: str) -> None:
        self.active = pane
        self.beside_rules = pane if pane in ("tables", "yaml") else self.beside_rules

    def is_single(self, width: int) -> bool:
        return width < NARROW or self.is_zoomed

    def widths(self, width: int, longest_table_row: int) -> dict[str, int]:
        """Of the panes that are shown. A hidden one shows while it is in use."""
        if self.is_single(width):
            return {self.active: width}
        shown = [pane for pane in PANES if pane == self.active or pane not in self.hidden]
        least, most, in_use = _TABLES_WIDTHS
        tables = max(min(longest_table_row, most), least)
        if "tables" in shown and "yaml" in shown and width < tables + _RULES_WIDTH + _YAML_WIDTH:
            shown.remove("yaml" if self.beside_rules == "tables" else "tables")
        widths = {"details": width} if "details" in shown else {}
        if "tables" in shown:
            spare = width - _RULES_WIDTH - _YAML_WIDTH * ("yaml" in shown)
            widths["tables"] = max(tables, min(longest_table_row, in_use, spare) if self.active == "tables" else 0)
        rest = width - widths.get("tables", 0)
        if self.active == "yaml":
            # In use, it may take some of the rules' room too.
            widths["yaml"] = max(rest - _RULES_WIDTH, _YAML_WIDTH + 8)
        elif "yaml" in shown:
            widths["yaml"] = min(2 * rest // 5, rest - _RULES_WIDTH)
        return widths | {"rules": rest - widths.get("yaml", 0)}
