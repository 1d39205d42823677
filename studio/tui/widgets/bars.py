"""The header, and the status line."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.text import Text
from textual.widgets import Static

from studio.contract.wording import count
from studio.tui.text import paint, prose

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


class Header(Static):
    def __init__(self, studio: StudioApp) -> None:
        super().__init__(id="header")
        self.studio = studio

    def show(self) -> None:
        opened, workspace = self.studio.opened, self.studio.workspace
        source = workspace.source_for(opened) if opened else workspace.source
        database = Text.assemble(paint(source.label), paint(" (read-only)", "muted")) if source else None
        parts = [paint("Contract Studio", "bold primary"), database or paint("not connected", "muted")]
        if opened:
            errors = sum(problem.level == "error" for problem in opened.problems)
            validity = paint(f"✓ valid ODCS {opened.contract.api_version}", "success")
            name = Text.assemble(paint(opened.path.name, "bold"), paint(" ●" if opened.unsaved else "", "warning"))
            version = paint(f"v{opened.contract.version or '?'}", "muted")
            parts = [name, paint(f"✗ {count(errors, 'problem')}", "error") if errors else validity, version, parts[1]]
        self.update(Text("   ").join(parts), layout=False)


class Status(Static):
    """A running job, else the last message, else what is under the cursor."""

    def __init__(self, studio: StudioApp, under_cursor: Callable[[], Text]) -> None:
        super().__init__(id="status")
        self.studio, self._under_cursor = studio, under_cursor
        self.message: Text | None = None

    def show_message(self, message: str, role: str) -> None:
        self.message = prose(message, role)
        self.show()

    def clear_message(self) -> None:
        self.message = None
        self.show()

    def show(self) -> None:
        if not self.is_attached:
            return
        if progress := self.studio.jobs.progress:
            text = Text.assemble(paint(f"⋯ {progress}", "primary"), paint("  esc cancels", "muted"))
        else:
            text = self.message or self._under_cursor()
        room = 2 * self.size.width - 12
        long = text is self.message and text.cell_len > room
        if not long:
            text = text.copy()
            text.truncate(max(room, 20), overflow="ellipsis")
        self.set_class(long, "long")
        self.update(text, layout=long)
