"""The base of the producer's and the consumer's screens."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.screen import ModalScreen
from textual.widgets import Static

from studio.contract import Rule, Table
from studio.contract import measures as m
from studio.contract.write.placement import NeedsUpgrade
from studio.contract.write.threshold_edits import nudge
from studio.diff.positions import position
from studio.diff.strictness import covers
from studio.errors import StudioError
from studio.negotiation.line_text import shown_rule
from studio.negotiation.proposal import Position
from studio.negotiation.reasons import is_named_by_description
from studio.negotiation.session import Line, Negotiation
from studio.negotiation.terms import State, Term
from studio.tui import keys
from studio.tui.app import StudioApp
from studio.tui.features.connect.actions import with_source
from studio.tui.features.lint.actions import offer_upgrade
from studio.tui.features.negotiation import term_text
from studio.tui.features.negotiation.dialogs import SqlConsent, TermForm
from studio.tui.features.negotiation.live_evidence import LiveEvidence
from studio.tui.features.negotiation.term_list import TermList
from studio.tui.features.rules.preview import Preview
from studio.tui.features.verify.history_tab import time_column_picker
from studio.tui.text import paint, prose
from studio.tui.widgets.action_screen import ActionScreen, hint_line
from studio.tui.widgets.charts import next_failed_day
from studio.tui.widgets.dialog import Question
from studio.tui.widgets.filter_box import FilterBox
from studio.workspace import OpenContract

_ROOMY = 34


class TermsScreen(ModalScreen[None], ActionScreen[None]):
    DEFAULT_CSS = """
    TermsScreen { background: $background; }
    TermsScreen #title { height: 1; padding: 0 1; background: $panel; text-wrap: nowrap; text-overflow: ellipsis; }
    TermsScreen #terms { border: round $primary; border-subtitle-color: $muted; min-height: 5; }
    TermsScreen #said { padding: 0 1; }
    TermsScreen #chart { padding: 0 1; }
    TermsScreen #state { height: auto; min-height: 2; max-height: 3; padding: 0 1; background: $surface; }
    TermsScreen #keys { height: 1; padding: 0 1; }
    """
    AUTO_FOCUS = "RowList"
    BINDINGS = keys.TERMS_SCREEN

    def __init__(self, studio: StudioApp, opened: OpenContract, negotiation: Negotiation) -> None:
        super().__init__()
        self.studio, self.opened, self.negotiation = studio, opened, negotiation
        self.live = LiveEvidence(studio, opened, negotiation, self.show)
        columns = term_text.columns(negotiation, studio.size.width)
        self.rows = TermList(columns, self._cells, headed=len(negotiation.contract.tables) > 1)
        self.rows.id, self.filter = "terms", FilterBox("Filter the terms", self.rows)
        self._parts = {name: Static(id=name) for name in ("title", "said", "chart", "state", "keys")}
        self._message: Text | None = None
        self._day: int | None = None  # the chart's cursor

    def compose(self) -> ComposeResult:
        title, *below = self._parts.values()
        yield from (title, self.filter, self.rows, *below)

    def on_mount(self) -> None:
        def on_selected_table(line: Line) -> bool:
            at_issue = bool(self.negotiation.proposer) or line.state is State.OPEN
            return at_issue and line.term.example.table == self.studio.selection.table

        self.rows.show_lines(self.negotiation.lines, on_selected_table)
        self.changed()

    def on_unmount(self) -> None:
        self.live.stop()

    def on_resize(self) -> None:
        self.show()

    def on_input_changed(self) -> None:
        name, matches = self.negotiation.name, self.filter.matches
        lines = [line for line in self.negotiation.lines if matches(f"{name(line.term)} {line.consumer} {line.state}")]
        self.rows.empty = "No term matches. Press `esc` to see them all."
        self.rows.show_lines(lines, lambda line: line == self.rows.line)
        self.on_row_list_moved()

    def on_row_list_moved(self) -> None:
        self._message = self._day = None
        self._measure_and_show()

    def on_row_list_chosen(self) -> None:
        self.clear_message()
        self.attempt(self.counter)

    def attempt(self, call: Callable[[], object]) -> None:
        try:
            call()
        except NeedsUpgrade as refusal:
            self.offer_upgrade(refusal, call)
        except StudioError as error:
            self.show_error(error)

    def offer_upgrade(self, refusal: NeedsUpgrade, then: Callable[[], object]) -> None:
        """The upgrade is an edit of the contract, which is saved with the terms."""

        def upgraded() -> None:
            self.negotiation.rebase(self.opened.editable)
            self.attempt(then)

        offer_upgrade(self.studio, refusal.version, refusal.why, upgraded)

    def show_message(self, text: Text | None) -> None:
        self._message = text
        self._parts["state"].update(text or self._state())

    @property
    def has_unsaved_work(self) -> bool:
        return self.negotiation.touched

    @property
    def line(self) -> Line:
        if self.rows.line is None:
            raise StudioError("There is no term here.")
        return self.rows.line

    def heading(self) -> list[Text]:
        raise NotImplementedError

    def save(self) -> None:
        raise NotImplementedError

    def changed(self) -> None:
        """After a position moved. Only a new list, range or query is measured."""
        self._measure_and_show()

    def show(self) -> None:
        negotiation, evidence, line = self.negotiation, self.live.evidence, self.rows.line
        width, roomy = self.studio.size.width - 2, self.studio.size.height >= _ROOMY
        said, chart = self._parts["said"], self._parts["chart"]
        height = (12 if roomy else 5) if evidence.histories or evidence.no_history else 0
        said.styles.height, chart.styles.height = 7 if roomy or not height else 5, height
        said.update(term_text.details(negotiation, evidence, line, roomy, self._day) if line else "", layout=False)
        chart.update(
            term_text.history_chart(negotiation, evidence, line, width, height, self._day) if line and height else "",
            layout=False,
        )
        self.rows.columns = term_text.columns(negotiation, self.studio.size.width)
        legend = ["★ strictest", "≠ conflict"] if len(negotiation.proposals) > 1 else []
        legend += ["✓ passes, ✗ fails now", "n/90 days failed"] if evidence.histories else []
        self.rows.border_subtitle = " · ".join(legend) or None
        self.rows.refresh()
        self._parts["title"].update(Text("   ").join(self.heading()), layout=False)
        self._parts["state"].update(self._message or self._state())
        self._parts["keys"].update(hint_line(self.ACTIONS, width), layout=False)

    def open_filter(self) -> None:
        self.filter.open()

    def go_to(self, term: Term) -> None:
        with self.prevent(FilterBox.Changed):
            self.filter.action_close()
        self.rows.show_lines(self.negotiation.lines, lambda line: line.term is term)

    def take_producers(self) -> None:
        self.negotiation.take_producers(self.line)
        self.changed()

    def take_consumers(self) -> None:
        def take() -> None:
            self.negotiation.take_consumers(self.line)
            self.changed()

        self._after_reading_sql(take)

    def take_tightest(self) -> None:
        rule, evidence, standing = self._edited(lambda rule: rule), self.live.evidence, self.line.term.standing
        if self.live.running:
            raise StudioError("The terms are still being measured. Try again in a moment.")
        if evidence.result(rule) is None:
            raise StudioError("This term has not been measured. Press r.")
        if (tightest := evidence.tightest(rule, standing)) is None:
            raise StudioError("The data gives no limit for this term. Press enter to type one.")
        loosens = standing is not None and covers(standing, tightest) and not covers(tightest, standing)
        held = f"The tightest limit that held is {position(tightest, setting=False)}, looser than the contract's."
        if loosens and self.negotiation.proposer:
            raise StudioError(f"{held} Press enter to ask for a limit all the same.")
        self._put(tightest, self.negotiation.own_reason(self.line))
        if loosens:
            self.say(f"▲ {held} Press `u` to undo.", "warning")

    def move_threshold(self, up: bool) -> None:
        self._put(self._edited(partial(nudge, up=up)), self.negotiation.own_reason(self.line))

    def switch_reading(self) -> None:
        def switch() -> None:
            if (other := self.negotiation.other_reading(self._working_rule())) is None:
                raise StudioError(
                    "Only a share on a table with a time column has two readings. Press enter for a scope."
                )
            self._put(other, self.negotiation.own_reason(self.line))

        self._after_reading_sql(switch)

    def move_day(self, step: int, to_failed: bool = False) -> None:
        rule = self._working_rule()
        history = self.live.evidence.histories.get(rule.table)
        if history is None or not history.results(rule):
            raise StudioError("This term has no history.")
        count = len(history.days)
        at = count if self._day is None else self._day
        self._day = min(max(next_failed_day(history, rule, at, step) if to_failed else at + step, 0), count - 1)
        self.show()

    def counter(self) -> None:
        self._after_reading_sql(self._open_form)

    def undo(self) -> None:
        self.go_to(self.negotiation.undo())
        self.changed()

    def redo(self) -> None:
        self.go_to(self.negotiation.redo())
        self.changed()

    def measure(self) -> None:
        table = self.line.term.example.table

        def start(_: object = None) -> None:
            self.live.remeasure(table)
            self.show()

        connected = self.live.source and not self.live.failure
        self._after_reading_sql(start if connected else lambda: with_source(self.studio, self.opened, start))

    def choose_time_column(self) -> None:
        table = self.line.term.example.table
        picker = time_column_picker(table, self.live.evidence.histories.get(table), "r")
        self.ask(picker, lambda name: self.live.remeasure(table, name))

    def back(self) -> None:
        if self.live.running:
            self.live.stop()
            self.live.failure = "Measuring was stopped."
            self.show()
        elif self.filter.value:
            self.filter.action_close()
        elif self.has_unsaved_work:
            question = Question(
                "Unsaved terms", "The terms that you changed are not saved.", ("s", "save"), ("d", "discard")
            )
            self.ask(question, lambda key: self.save() if key == "s" else self.leave())
        else:
            self.leave()

    def leave(self) -> None:
        if self.is_active:
            self.dismiss()

    def _measure_and_show(self) -> None:
        if line := self.rows.line:
            self.live.measure_missing(line.term)
        self.show()

    def _cells(self, line: Line) -> list[Text]:
        return term_text.cells(self.negotiation, self.live.evidence, line, list(self.rows.columns), self.rows.room())

    def _state(self) -> Text:
        live = self.live
        if live.running:
            return paint("⋯ Measuring the terms…", "primary") + paint("  esc cancels", "muted")
        if live.failure:
            return prose(f"! {live.failure} Press `r` to try again.", "warning")
        if live.too_large:
            return prose(
                f"Press `r` to measure {', '.join(live.too_large)}: large, billed or of unknown size.", "warning"
            )
        if not live.evidence.measured and live.source is None:
            return prose("No database, so only the terms are compared. Press `r` to connect.", "muted")
        line = self.rows.line
        return term_text.status_line(self.negotiation, live.evidence, line) if line else Text()

    @property
    def _sound_line(self) -> Line:
        if (ask := self.line.ask) and ask.problem:
            raise StudioError(ask.problem)
        return self.line

    def _working_rule(self) -> Rule:
        return shown_rule(self.negotiation, self._sound_line)

    def _edited(self, edit: Callable[[Rule], Rule]) -> Rule:
        return self.negotiation.edited(self._sound_line, edit)

    def _put(self, rule: Rule, reason: str | None) -> None:
        self.negotiation.put(self.line, Position(rule, reason))
        self.changed()
        if self.negotiation.proposer and self.line.state is State.MET:
            self.say("The contract already promises this much, so it asks for nothing new.", "warning")

    def _preview(self, table: Table) -> Preview:
        return Preview(self.studio.workspace, self.opened, table)

    def _open_form(self) -> None:
        line, start, negotiation = self.line, self._working_rule(), self.negotiation
        table = negotiation.contract.table(start.table)
        if table is None or isinstance(start.measure, m.NotRun):
            raise StudioError("This term is only words, with no limit to move. Take a side with ← or →.")

        def put(typed: Rule) -> None:
            negotiation.trust(typed)
            name = start.description if is_named_by_description(start) else None
            negotiation.put(line, Position(replace(typed, description=name), typed.description))

        start_form = replace(start, description=negotiation.own_reason(line))
        daily_by = negotiation.time_column(start.table) if negotiation.starts_request(line) else None
        form = TermForm(negotiation.contract, table, start_form, put, False, self._preview(table), daily_by)
        form.on_needs_upgrade = lambda refusal: self.offer_upgrade(refusal, form.try_submit)
        self.ask(form, lambda _: self.changed())

    def _after_reading_sql(self, then: Callable[[], object]) -> None:
        line = self.line
        sides = [side for side in (line.ask, line.offer) if side and not (line.ask and line.ask.problem)]
        rule = next((side.rule for side in sides if self.negotiation.unread_sql(side.rule)), None)
        if rule is None:
            then()
            return

        def agreed(_: bool) -> None:
            self.negotiation.trust(rule)
            self._after_reading_sql(then)

        self.ask(SqlConsent(self.negotiation.unread_sql(rule) or ""), agreed)
