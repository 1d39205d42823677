"""The header, the run options line and the status line."""

from collections.abc import Callable

from rich.text import Text
from textual.widgets import Static

from studio.contract.wording import count
from studio.tui.text import paint, prose
from studio.verification import Options
from studio.workspace import OpenContract, Workspace

_GAP = Text("   ")
_LONGEST_BRANCH = 24


class Header(Static):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(id="header")
        self.workspace = workspace

    def on_resize(self) -> None:
        self.show()

    def show(self) -> None:
        opened, workspace = self.workspace.selection.opened, self.workspace
        source = workspace.source_for(opened) if opened else workspace.source
        database = paint(source.label) if source else paint("not connected", "muted")
        safe = paint(" (read-only)" if source else "", "muted")
        if opened is None:
            self.update(_GAP.join([paint("Contract Studio", "bold primary"), database + safe]), layout=False)
            return
        errors = len(opened.errors)
        validity = paint(f"✗ {count(errors, 'problem')}", "error") if errors else paint("✓ valid", "success")
        standard = paint("" if errors else f" ODCS {opened.contract.api_version}", "success")
        name = Text.assemble(paint(opened.path.name, "bold"), paint(" ●" if opened.unsaved else "", "warning"))
        versions = self._version_and_branch(opened)
        unowned = [] if opened.contract.owner or opened.document.error else [paint("▲ no owner", "warning")]
        # The least important parts are dropped first when there is no room.
        for standard_shown, safe_shown in ((standard, safe), (standard, Text()), (Text(), Text())):
            line = _GAP.join([name, validity + standard_shown, *unowned, *versions, database + safe_shown])
            if line.cell_len <= self.app.size.width - 2:
                break
        self.update(line, layout=False)

    def _version_and_branch(self, opened: OpenContract) -> list[Text]:
        version = paint(f"v{(opened.contract.version or '?').removeprefix('v')}", "muted")
        if (state := self.workspace.git.latest(opened)) is None:
            return [version]
        if state.comparison.changes and (comparison := self.workspace.comparison(opened, state)).too_low:
            version.append_text(paint(f" → {comparison.next_version or 'a new one'}", "warning"))
        branch = paint(state.branch or "", "accent")
        branch.truncate(_LONGEST_BRANCH, overflow="ellipsis")
        return [version, branch] if branch else [version]


class Status(Static):
    """A running job, else the last message, else what is under the cursor."""

    def __init__(self, workspace: Workspace, under_cursor: Callable[[], Text]) -> None:
        super().__init__(id="status")
        self.workspace, self._under_cursor = workspace, under_cursor
        self.message: Text | None = None

    def show(self) -> None:
        if not self.is_attached:
            return
        if progress := self.workspace.jobs.progress:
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


def run_options_line(options: Options) -> Text:
    """Always in view, so that a pass on part of the data is not taken for a pass on all of it."""
    parts = [options.where and f"where {options.where}", options.schema and f"in schema {options.schema}"]
    parts += [options.timezone and f"in the time zone {options.timezone}"]
    parts += [f"{other} for {name}" for name, other in options.tables.items()]
    parts += ["metadata only" if options.metadata_only else None]
    said = ", ".join(filter(None, parts))
    return prose(f"▲ Verifying {said}. Press `w` to change.", "warning") if said else Text()
