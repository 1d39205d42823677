"""Pane 2: the selected table's rules, kept and offered, with what was observed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.text import Text
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget

from studio.contract import Rule, Spelling, wording
from studio.contract import measures as m
from studio.document import KeyPath
from studio.tui.panes.pane import Pane
from studio.tui.text import age, cut_before, outcome_label, paint, prose
from studio.tui.widgets.filter_box import FilterBox
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.verify.judging import shown_value
from studio.workspace import RuleRow
from studio.workspace.rule_rows import rule_rows

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

WELCOME = (
    "A data contract says what a table promises: its columns, and rules such as “email is never null”.\n\n"
    "`c`  Connect to a database.\n"
    "`1`  Choose a table and press `enter`. Rules are drafted from its data.\n"
    "`space`  Drop the rules that you do not want to promise.\n"
    "`r`  Verify the rest.\n"
    "`s`  Look at the file and save it."
)
_CHECKBOX_END = 4


class RulesPane(Pane):
    BINDINGS = [
        Binding("m,shift+down", "mark(1)"),
        Binding("shift+up", "mark(-1)"),
        Binding("escape", "unmark"),
    ]

    def __init__(self, studio: StudioApp) -> None:
        super().__init__(studio, "rules")
        self.rows: RowList[RuleRow] = RowList([], self._cells)
        self.filter = FilterBox("Filter by column, rule, result or confidence", self.rows)
        self.marked: set[Rule] = set()
        self._all: list[RuleRow] = []
        self._words: dict[object, tuple[str, object, object, object]] = {}
        self._showing: object = None

    def compose(self) -> ComposeResult:
        yield self.filter
        yield self.rows

    @property
    def target(self) -> Widget:
        return self.rows

    @property
    def current(self) -> RuleRow | None:
        return self.rows.current

    @property
    def hints(self) -> list[tuple[str, str]]:
        if self.marked:
            return [("space", "keep/drop"), ("+/-", "thresholds"), ("M", "more"), ("m", "mark"), ("esc", "unmark")]
        first = [("space", "keep/drop"), ("enter", "edit"), ("r", "verify"), ("s", "save")]
        more = [("a", "add"), ("u", "undo"), ("/", "filter"), ("n", "negotiate"), ("e", "column"), ("M", "many")]
        if (opened := self.studio.opened) is None:
            return [("c", "connect")]
        missing = [("c", "connect")] * (self.studio.workspace.source_for(opened) is None)
        missing += [("P", "owner")] * (not (opened.contract.owner or opened.document.error))
        return [*first, *missing, ("+/-", "threshold"), *more]

    def chosen(self) -> list[RuleRow]:
        """The marked rows, or else all that the filter leaves."""
        return [row for row in self.rows.rows if row.rule in self.marked] or list(self.rows.rows)

    def action_mark(self, step: int) -> None:
        self.marked ^= {self.current.rule} if self.current else set()
        self.rows.action_move(step)
        self._show_counts()

    def action_unmark(self) -> None:
        if not self.marked or self.studio.jobs.progress:
            raise SkipAction
        self.marked = set()
        self.studio.changed()

    def show(self) -> None:
        opened, table = self.studio.opened, self.studio.table
        self._all = rule_rows(opened, table, self.studio.workspace.kept_for(opened)) if opened else []
        self._narrow()
        self._fit_columns()

    def _narrow(self) -> None:
        opened, table, rows = self.studio.opened, self.studio.table, self._all
        shown = self._matching(self.filter.value.casefold().split())
        self.border_title = paint(f"2 Rules: {table}" if table else "2 Rules")
        no_rules = "No rule matches. Press `esc` to see them all." if rows else "No rules yet. Press `a` to add one."
        errors = [each for each in opened.known_problems if each.level == "error"] if opened and not rows else []
        if errors:
            no_rules = (
                f"✗ Line {errors[0].line}: {errors[0].message}\n\nPress `3` for the YAML, or `p` for the problems."
            )
        self.rows.empty = no_rules if opened else WELCOME
        was, same_table = self.current, self._showing == (opened, table)
        self._showing = (opened, table)
        self.marked &= {row.rule for row in shown} if same_table and self.marked else set()
        self.rows.show(shown, None if same_table else 0)
        self._show_counts()
        if was and same_table and not (self.current and self.current.rule == was.rule):
            self.follow(was.rule)

    def _matching(self, wanted: list[str]) -> list[RuleRow]:
        """Describing and judging thousands of rules is slow, so a row's words are kept while its objects are."""
        known, self._words, found = self._words, {}, []
        for row in self._all if wanted else ():
            key = id(row.rule), id(row.seen), id(row.suggestion), row.checked, row.stale
            # Holding the objects keeps their ids from being used again.
            kept = self._words[key] = known.get(key) or (row.words, row.rule, row.seen, row.suggestion)
            if all(map(kept[0].__contains__, wanted)):
                found.append(row)
        return found if wanted else self._all

    def follow(self, rule: Rule) -> None:
        rows, current = self.rows.rows, self.current
        if current and current.rule == rule and rule.path in ((), current.rule.path):
            return
        reads = rule.measure.reads
        equal = [index for index, row in enumerate(rows) if row.rule.measure.reads == reads and row.rule == rule]
        if equal:
            self.rows.move_to(next((index for index in equal if rows[index].rule.path == rule.path), equal[0]))

    def follow_path(self, path: KeyPath) -> None:
        """Go to the rule that is written nearest to a place in the text."""
        near = [index for index, row in enumerate(self.rows.rows) if row.checked and row.rule.path[:2] == path[:2]]
        for depth in range(3, len(path) + 1):
            near = [index for index in near if self.rows.rows[index].rule.path[:depth] == path[:depth]] or near
        if near and len(path) >= 2:
            self.rows.move_to(near[0])

    def under_cursor(self) -> Text:
        row = self.current
        if row is None:
            return Text()
        if row.result:
            measured = paint(f" Measured {age(row.result.measurement.taken_at)}.", "muted")
            return Text.assemble(outcome_label(row.result.outcome), "  ", prose(row.result.message), measured)
        if row.stale:
            return prose("This rule changed since it was measured. Press `v` to verify it.", "warning")
        about = row.suggestion.reason if row.suggestion else row.rule.description or ""
        return Text.assemble(paint(f"{wording.describe(row.rule)}  "), prose(about, "muted"))

    def on_resize(self) -> None:
        self._fit_columns()

    def on_input_changed(self) -> None:
        was = self.current
        self._narrow()
        if self.current is not was and self.current:
            self.studio.main.rule_chosen()

    def on_row_list_moved(self) -> None:
        self.studio.main.rule_chosen()

    def on_row_list_chosen(self) -> None:
        self.studio.action_run("edit")

    def on_row_list_clicked(self, click: RowList.Clicked) -> None:
        if click.x < _CHECKBOX_END:
            self.studio.action_run("toggle")

    def _show_counts(self) -> None:
        if self.studio.opened and self.studio.opened.document.error:
            self.border_subtitle = paint(f"▲ {'last good state: ' if self._all else ''}the YAML is broken", "warning")
            return
        kept = sum(row.checked and row.rule.spelling is not Spelling.DECLARATION for row in self._all)
        rules = self.studio.opened.contract.rules if self.studio.opened else ()
        types = sum(rule.spelling is Spelling.DECLARATION and rule.table == self.studio.table for rule in rules)
        others = {"left out": sum(not row.checked for row in self._all), "marked": len(self.marked)}
        others["shown"] = len(self.rows.rows) if self.filter.value else 0
        # Types have no rows of their own, but each has a result.
        checks = f"{kept:,} kept" + (f" + {wording.count(types, 'type check')}" if types else "")
        counts = [checks, *(f"{count:,} {state}" for state, count in others.items() if count)]
        self.border_subtitle = ", ".join(counts) if self._all else None

    def _fit_columns(self) -> None:
        opened = self.studio.opened
        table = opened.contract.table(self.studio.table or "") if opened else None
        names = [str(field) for field in table.fields] if table else []
        longest = max(map(cell_len, [", ".join(c.physical_name for c in table.primary_key) if table else "", *names]))
        name = ListColumn("COLUMN", max(min(longest + 2, self.size.width // 4), 7))
        observed, result = ListColumn("OBSERVED", 8, right=True), ListColumn("RESULT", 9)
        self.rows.columns = [ListColumn("", 3), name, ListColumn("RULE"), observed, result]

    def _cells(self, row: RuleRow) -> list[Text]:
        rule, result, faded = row.rule, row.result, "" if row.checked else "muted"
        declared = rule.spelling is Spelling.DECLARATION
        box = paint(" · ", "muted") if declared else paint("[x]", "primary") if row.checked else paint("[ ]", "muted")
        name = paint(rule.column, faded) if rule.column else paint("(table)" if rule.table else "(all)", "muted")
        label = _label(rule, "muted" if declared else faded, self.rows.room())
        mismatches = row.seen.mismatches if row.seen and isinstance(rule.measure, m.ColumnType) else ()
        if any(not each.database_type for each in mismatches):
            label = paint("column is missing")
        value = shown_value(rule, result.value) if result and result.value is not None and not declared else ""
        if row.dropped:
            state = paint("dropped", "muted")
        elif not row.checked:
            finding = row.suggestion and row.suggestion.finding
            state = paint("▲ finding", "warning") if finding else paint("suggested", "muted")
        else:
            state = outcome_label(result.outcome) if result else paint("~ stale" if row.stale else "", "warning")
        if self.marked and rule in self.marked:
            name = Text.assemble(paint("● ", "accent"), paint(name.plain, "accent"))
        return [box, name, label, paint(value, faded), state]


def _label(rule: Rule, role: str, room: int) -> Text:
    """The threshold and the severity tell a rule from its twin, so it is the words that are shortened."""
    measure, (words, limit) = rule.measure, wording.describe_in_parts(rule)
    tail = Text.assemble(paint(wording.brief(limit), role), paint(" · warns" if rule.only_warns else "", "muted"))
    if isinstance(measure, m.Query):
        words = wording.mid_sentence(words)
    elif isinstance(measure, m.Invalid) and measure.values and not measure.pattern:
        counted = f"one of {wording.count(len(measure.values), 'value')}"
        words = words if cell_len(words) + tail.cell_len <= room else counted
    return cut_before(paint(words, role), tail, room)
