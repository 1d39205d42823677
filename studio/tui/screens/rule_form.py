"""Adding a rule, or changing one."""

from collections.abc import Callable
from dataclasses import replace

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input, Label, Select, Static, TextArea

from studio.contract import Column, Contract, Rule, Table, wording
from studio.contract.rule_kinds import RULE_KINDS, build_measure, kind_of
from studio.contract.thresholds import read_threshold
from studio.tui.screens.dialog import Dialog, field
from studio.tui.text import paint, prose

_WHOLE_TABLE = -1


class RuleForm(Dialog[Rule]):
    """`apply` writes the rule, or refuses with a reason and leaves the form open."""

    BINDINGS = [Binding("ctrl+s", "submit")]

    def __init__(
        self, contract: Contract, table: Table, start: Rule, apply: Callable[[Rule], object], new: bool
    ) -> None:
        title = f"Add a rule to {table.name}" if new else f"{wording.subject(start)}: {wording.describe(start)}"
        super().__init__(title, ("enter", "done"), ("tab", "next field"), ("^s", "done, from any field"))
        self._contract, self._start, self._apply, self._new = contract, start, apply, new
        self._table, self._columns = table, list(table.fields.values())
        known = kind_of(start.measure)
        self._first_kind, self._first_setting = (known[0], known[1]) if known else ("", "")
        self._shown_kind = self._first_kind
        names = [
            (paint("(the whole table)"), _WHOLE_TABLE),
            *((paint(c.field), i) for i, c in enumerate(self._columns)),
        ]
        place = next((i for i, column in enumerate(self._columns) if (column.field,) == start.subject), _WHOLE_TABLE)
        self._column = Select(names, value=place, allow_blank=False, compact=True)
        kinds = [(kind.title, key) for key, kind in RULE_KINDS.items()]
        self._kind = Select(kinds, value=self._first_kind or "nulls", allow_blank=False, compact=True)
        self._setting = Input(self._first_setting, compact=True)
        self._query = TextArea(self._first_setting if self._first_kind == "sql" else "", compact=True)
        self._first_threshold = wording.limit(start.threshold, start.unit)
        self._threshold = Input(self._first_threshold, compact=True)
        severities = [("Fail the run", False), ("Only warn", True)]
        self._warns = Select(severities, value=start.only_warns, allow_blank=False, compact=True)
        self._description = Input(start.description or "", "why this matters", compact=True)
        self._setting_field, self._query_field = field("", self._setting), field("Query", self._query)
        self._explanation = Static()

    def body(self) -> ComposeResult:
        if self._new:
            yield field("Rule", self._kind, tight=True)
            yield field("Column", self._column, tight=True)
        yield self._setting_field
        yield self._query_field
        yield field("Threshold", self._threshold)
        yield field("", self._explanation, tight=True)
        yield field("If broken", self._warns)
        yield field("Description", self._description, tight=True)

    def on_mount(self) -> None:
        self._show_fields()
        editors = ((self._query_field, self._query), (self._setting_field, self._setting))
        first = next((editor for row, editor in editors if row.display), self._threshold)
        self.set_focus(self._kind if self._new else first)

    def on_select_changed(self, changed: Select.Changed) -> None:
        if changed.select is self._kind and changed.value != self._shown_kind:
            self._shown_kind = str(changed.value)
            kind = RULE_KINDS[self._shown_kind]
            self._threshold.value = wording.limit(kind.threshold, kind.unit)
            self._show_fields()

    def on_input_submitted(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        def write() -> Rule:
            self._apply(rule := self._rule())
            return rule

        self.attempt(write)

    def _show_fields(self) -> None:
        kind = RULE_KINDS.get(self._shown_kind)
        self._query_field.display = self._shown_kind == "sql"
        self._setting_field.display = bool(kind and kind.setting) and self._shown_kind != "sql"
        if kind and kind.setting:
            self._setting_field.query_one(Label).update(kind.setting)
            self._setting.placeholder = self._query.placeholder = kind.example
        explanation = {
            "freshness": "The age of the newest value: `24h`, `2d`",
            "rowCount": "The number of rows: `> 1000`, `900..1100`",
            "sql": "The number that it returns: `= 0`, `< 5`, `10..20`",
        }.get(self._shown_kind, "How many rows may break it: `0`, `<= 10`, `< 1%`")
        self._explanation.update(prose(explanation, "muted"))

    def _rule(self) -> Rule:
        rule, key = self._start, self._shown_kind
        setting = self._query.text if key == "sql" else self._setting.value
        if key and (self._new or setting != self._first_setting):
            kind, place = RULE_KINDS[key], self._column.value if self._new else None
            column: Column | None = next((c for c in self._columns if (c.field,) == rule.subject), None)
            if isinstance(place, int):
                column = None if place == _WHOLE_TABLE else self._columns[place]
            measure = build_measure(kind, self._table, column, setting, self._contract.dialect)
            rule = Rule(rule.table, measure, kind.threshold, kind.unit) if self._new else replace(rule, measure=measure)
        if self._new or self._threshold.value != self._first_threshold:
            rule = read_threshold(self._threshold.value, rule)
        if self._warns.value != self._start.only_warns:
            rule = replace(rule, severity="warning" if self._warns.value else None)
        return replace(rule, description=self._description.value.strip() or None)
