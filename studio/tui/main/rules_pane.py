"""Pane 2: the selected table's rules, kept and offered, with what was observed."""

from dataclasses import replace

from rich.cells import cell_len
from rich.text import Text
from textual.actions import SkipAction
from textual.app import ComposeResult

from studio.contract import Rule, Spelling, labels, wording
from studio.contract import measures as m
from studio.contract.scopes.scoped_rules import scope_of, unscoped
from studio.linter import Problem
from studio.linter.problem import is_within
from studio.tui import keys
from studio.tui.main.pane import Pane
from studio.tui.text import age, outcome_label, paint, prose, truncate_before
from studio.tui.widgets.action_screen import Perform
from studio.tui.widgets.filter_box import FilterBox
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.verification.verdicts import shown_value
from studio.workspace import RuleRow, Workspace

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
    BINDINGS = keys.RULES_PANE

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "rules")
        self.rows: RowList[RuleRow] = RowList([], self._cells)
        self.filter = FilterBox("Filter by column, rule, result or confidence", self.rows)
        self.target = self.rows

    def compose(self) -> ComposeResult:
        yield self.filter
        yield self.rows

    @property
    def hints(self) -> list[tuple[str, str]]:
        if self.selection.marked_rules:
            return [("space", "keep/drop"), ("+/-", "thresholds"), ("M", "more"), ("m", "mark"), ("esc", "unmark")]
        first = [("space", "keep/drop"), ("enter", "edit"), ("r", "verify"), ("s", "save")]
        more = [("a", "add"), ("u", "undo"), ("/", "filter"), ("n", "negotiate"), ("e", "column"), ("M", "many")]
        if (opened := self.selection.opened) is None:
            return [("c", "connect")]
        missing = [] if self.workspace.source_for(opened) else [("c", "connect")]
        missing += [] if opened.contract.owner or opened.document.error else [("P", "owner")]
        return [*first, *missing, ("+/-", "threshold"), *more]

    def action_mark(self, step: int) -> None:
        if row := self.selection.row:
            self.selection.mark_rules(self.selection.marked_rules ^ {row.rule})
            self.selection.move_to(self.selection.cursor + step)

    def action_unmark(self) -> None:
        if not self.selection.marked_rules or self.workspace.jobs.progress:
            raise SkipAction
        self.selection.mark_rules(())

    def show(self) -> None:
        table = self.selection.table
        self.border_title = paint(f"2 Rules: {table}" if table else "2 Rules")
        self._fit_columns()
        self.show_rows()

    def show_rows(self) -> None:
        self.rows.empty = self._empty_message()
        self.rows.show(self.selection.rows, self.selection.cursor)
        self._show_counts()

    def _empty_message(self) -> str:
        if (opened := self.selection.opened) is None:
            return WELCOME
        if self.selection.all_rows:
            return "No rule matches. Press `esc` to see them all."
        if errors := opened.errors:
            return f"✗ Line {errors[0].line}: {errors[0].message}\n\nPress `3` for the YAML, or `p` for the problems."
        return "No rules yet. Press `a` to add one."

    def problems_here(self, line: int) -> list[Problem]:
        row, problems = self.selection.row, self.selection.need_contract().problems
        here = [problem for problem in problems if problem.line == line]
        if row and row.checked and (path := row.rule.path):
            here += [
                each for each in problems if is_within(each.path, path) or (each.path and is_within(path, each.path))
            ]
        return here

    def under_cursor(self) -> Text:
        row = self.selection.row
        if row is None:
            return Text()
        if row.result:
            measured = paint(f" Measured {age(row.result.measurement.taken_at)}.", "muted")
            return Text.assemble(outcome_label(row.result.outcome), "  ", prose(row.result.message), measured)
        if row.stale:
            return prose("This rule changed since it was measured. Press `v` to verify it.", "warning")
        about = row.suggestion.reason if row.suggestion else row.rule.description or ""
        return Text.assemble(paint(f"{labels.describe(row.rule)}  "), prose(about, "muted"))

    def on_resize(self) -> None:
        self._fit_columns()

    def on_input_changed(self) -> None:
        self.selection.set_filter(self.filter.value)

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        self.selection.move_to(moved.index)

    def on_row_list_chosen(self) -> None:
        self.post_message(Perform("rules.actions.edit"))

    def on_row_list_clicked(self, click: RowList.Clicked) -> None:
        if click.x < _CHECKBOX_END:
            self.post_message(Perform("rules.actions.toggle"))

    def _show_counts(self) -> None:
        if self.selection.opened and self.selection.opened.document.error:
            self.border_subtitle = paint(
                f"▲ {'last good state: ' if self.selection.all_rows else ''}the YAML is broken", "warning"
            )
            return
        kept = sum(row.checked and row.rule.spelling is not Spelling.DECLARATION for row in self.selection.all_rows)
        rules = self.selection.opened.contract.rules if self.selection.opened else ()
        types = sum(rule.spelling is Spelling.DECLARATION and rule.table == self.selection.table for rule in rules)
        others = {
            "left out": sum(not row.checked for row in self.selection.all_rows),
            "marked": len(self.selection.marked_rules),
        }
        others["shown"] = len(self.rows.rows) if self.filter.value else 0
        # Types have no rows of their own, but each has a result.
        checks = f"{kept:,} kept" + (f" + {wording.count(types, 'type check')}" if types else "")
        counts = [checks, *(f"{count:,} {state}" for state, count in others.items() if count)]
        self.border_subtitle = ", ".join(counts) if self.selection.all_rows else None

    def _fit_columns(self) -> None:
        table = self.selection.contract_table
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
        if self.selection.marked_rules and rule in self.selection.marked_rules:
            name = Text.assemble(paint("● ", "accent"), paint(name.plain, "accent"))
        return [box, name, label, paint(value, faded), state]


def _label(rule: Rule, role: str, room: int) -> Text:
    """Only the words are shortened, since similar rules differ in threshold and severity."""
    if scope := scope_of(rule):
        plain = unscoped(rule)
        whole = _label(plain, role, 4 * room) + paint(scope.words(labels.is_share(plain)), role)
        if whole.cell_len <= room and not rule.only_warns:
            return whole
        tail = paint(" · warns" * rule.only_warns, "muted")
        own_room = max(room - cell_len(scope.brief) - tail.cell_len, room // 2)
        return truncate_before(
            _label(replace(plain, severity=None), role, own_room) + paint(scope.brief, role), tail, room
        )
    measure, (words, limit) = rule.measure, labels.describe_in_parts(rule)
    tail = Text.assemble(paint(labels.brief(limit), role), paint(" · warns" if rule.only_warns else "", "muted"))
    if isinstance(measure, m.Query):
        words = wording.mid_sentence(words)
    elif isinstance(measure, m.Invalid) and measure.values and not measure.pattern:
        counted = f"one of {wording.count(len(measure.values), 'value')}"
        words = words if cell_len(words) + tail.cell_len <= room else counted
    return truncate_before(paint(words, role), tail, room)
