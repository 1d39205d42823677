"""The Failing rows tab and its actions. Rows are read only on request."""

from pathlib import Path

from rich.text import Text

from studio.contract.wording import count
from studio.contract.write.placement import plain_name
from studio.document.files import write_text
from studio.errors import NothingToDo
from studio.sources import Job, Source
from studio.tui.app import StudioApp
from studio.tui.features.connect.actions import with_source
from studio.tui.main.pane import PageTab
from studio.tui.text import grid, paint, prose, rule_title
from studio.tui.widgets.dialog import Prompt
from studio.verification.results import Rows
from studio.workspace import RuleRow
from studio.workspace.disk import unused_path
from studio.workspace.measurement_cache import RowsRequest

PAGE_SIZE = 50


class FailingRowsTab(PageTab):
    DEFAULT_CSS = """
    FailingRowsTab.wide > VerticalScroll { overflow-x: auto; }
    FailingRowsTab.wide Static { width: auto; }
    """
    hints = [("< >", "pages"), ("f", "rows"), ("W", "values"), ("h", "mask/reveal"), ("y", "export")]

    def about(self, row: RuleRow) -> Text:
        fetched = self.selection.cache.failing_rows(row.rule)
        self.subtitle = ""
        self.set_class(fetched is not None, "wide")
        if fetched is None:
            return prose(
                "Press `f` for the rows that break this rule, or `W` for the commonest values among them.", "muted"
            )
        request, rows = fetched
        title = paint(rule_title(row.rule), "bold")
        if not rows.rows:
            return Text.assemble(title, "\n", paint("No row breaks this rule.", "success"))
        first, total = request.page * PAGE_SIZE, row.seen.bad_rows if row.seen else None
        span = f"rows {first + 1:,} to {first + len(rows.rows):,}" + (f" of {total:,}" if total else "")
        self.subtitle = "the commonest values" if request.values else span
        if rows.masked:
            self.subtitle += ", classified and unlisted columns masked"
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


def show_rows(app: StudioApp, values: bool = False) -> None:
    _fetch(app, _request(app)._replace(values=values, page=0))


def turn_page(app: StudioApp, step: int) -> None:
    request = _request(app)
    _fetch(app, request._replace(values=False, page=max(request.page + step, 0)))


def reveal(app: StudioApp) -> None:
    request = _request(app)
    _fetch(app, request._replace(reveal=not request.reveal))


def export_rows(app: StudioApp) -> None:
    from studio.verification.inspect.failing_rows import MOST_EXPORTED, as_csv, failing_rows  # loads sqlglot

    opened, request = app.selection.need_contract(), _request(app)
    contract, options, rule = opened.contract, app.workspace.run_options(), request.rule

    def export(source: Source, path: Path) -> None:
        def work(job: Job) -> int:
            with failing_rows(contract, rule, source, options, job) as failing:
                rows = failing.page(MOST_EXPORTED, reveal=request.reveal)
            write_text(path, as_csv(rows))
            return len(rows.rows)

        def exported(rows: int) -> None:
            cut = " That is the most that an export holds." if rows == MOST_EXPORTED else ""
            app.say(f"✓ Wrote {count(rows, 'row')} to {path}.{cut}", "success")

        app.jobs.start("export rows", "Exporting", work, exported)

    name = plain_name(f"{rule.table} {rule.column or rule.id or rule.measure.kind}")
    message = "Personal columns are written " + ("in full." if request.reveal else "masked; `h` reveals them first.")
    prompt = Prompt("Export the failing rows", message, unused_path, str(app.workspace.folder / f"{name}_failing.csv"))
    app.ask(prompt, lambda path: with_source(app, opened, lambda source: export(source, path)))


def _request(app: StudioApp) -> RowsRequest:
    rule = app.selection.need_row().rule
    fetched = app.selection.cache.failing_rows(rule)
    return fetched[0] if fetched else RowsRequest(rule)


def _fetch(app: StudioApp, request: RowsRequest) -> None:
    opened, options = app.selection.need_contract(), app.workspace.run_options()
    contract = opened.contract

    def read(source: Source, job: Job) -> Rows:
        from studio.verification.inspect.failing_rows import failing_rows  # loads sqlglot

        with failing_rows(contract, request.rule, source, options, job) as failing:
            if request.values:
                return failing.commonest(reveal=request.reveal)
            return failing.page(PAGE_SIZE, request.page * PAGE_SIZE, reveal=request.reveal)

    def arrived(rows: Rows) -> None:
        if request.page and not rows.rows:
            raise NothingToDo("That was the last page.")
        app.workspace.cache_for(opened).set_failing_rows(request, rows)
        app.main.show_tab("failing_rows")

    def start(source: Source) -> None:
        app.jobs.start("failing rows", "Reading rows", lambda job: read(source, job), arrived)

    with_source(app, opened, start)
