"""The rows that break the selected rule. They are read only when asked for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.text import Text

from studio.contract import Rule, wording
from studio.tui.tabs.page import Page
from studio.tui.text import paint, prose
from studio.tui.widgets.grid import grid
from studio.verify.results import Rows
from studio.workspace import RuleRow

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

PAGE_SIZE = 50


@dataclass(frozen=True)
class Request:
    rule: Rule
    values: bool = False  # the commonest offending values, in place of rows
    page: int = 0
    reveal: bool = False


class View(Page):
    DEFAULT_CSS = """
    View.wide > VerticalScroll { overflow-x: auto; }
    View.wide Static { width: auto; }
    """

    def __init__(self, studio: StudioApp) -> None:
        super().__init__(studio)
        self.fetched: tuple[Request, Rows] | None = None

    @property
    def hints(self) -> list[tuple[str, str]]:
        return [("< >", "pages"), ("f", "rows"), ("W", "values"), ("h", "mask/reveal"), ("y", "export")]

    def request_for(self, rule: Rule) -> Request | None:
        """What is in view, if it is about this rule's measure."""
        request = self.fetched[0] if self.fetched else None
        return request if request and (request.rule.table, request.rule.measure) == (rule.table, rule.measure) else None

    def about(self, row: RuleRow) -> Text:
        request = self.request_for(row.rule)
        self.subtitle = ""
        self.set_class(request is not None, "wide")
        if request is None or self.fetched is None:
            return prose(
                "Press `f` for the rows that break this rule, or `W` for the commonest values among them.", "muted"
            )
        rows = self.fetched[1]
        title = paint(f"{wording.subject(row.rule)}  {wording.describe(row.rule)}", "bold")
        if not rows.rows:
            return Text.assemble(title, "\n", paint("No row breaks this rule.", "success"))
        first, total = request.page * PAGE_SIZE, row.seen.bad_rows if row.seen else None
        span = f"rows {first + 1:,} to {first + len(rows.rows):,}" + (f" of {total:,}" if total else "")
        self.subtitle = ("the commonest values" if request.values else span) + (
            ", personal columns masked" * rows.masked
        )
        own = {field.column for field in row.rule.subject}
        cells = [
            [_cell(value, name in own) for name, value in zip(rows.columns, each, strict=True)] for each in rows.rows
        ]
        return Text.assemble(title, "\n", grid(rows.columns, cells))


def _cell(value: object, at_fault: bool) -> Text:
    text = Rows.text(value)
    # Quotes show an empty text, and spaces at its ends.
    shown = f'"{text}"' if isinstance(value, str) and (text != text.strip() or text in ("", "null")) else text
    return paint(shown[:200], ("error" if at_fault else "") + (" italic" if value is None else ""))
