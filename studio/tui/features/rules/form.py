from collections.abc import Callable
from dataclasses import replace

from rich.text import Text
from textual.app import ComposeResult
from textual.timer import Timer
from textual.widgets import Input, Label, Select, Static, TextArea

from studio.contract import Column, Contract, Rule, Table, labels
from studio.contract import measures as m
from studio.contract.measures import FORMS
from studio.contract.write.placement import NeedsUpgrade
from studio.contract.write.threshold_edits import in_unit, read_threshold
from studio.errors import StudioError
from studio.tui import keys
from studio.tui.features.rules.preview import Preview
from studio.tui.text import paint, prose
from studio.tui.widgets.dialog import Dialog, field

_WHOLE_TABLE = -1
_PAUSE = 0.3


class RuleForm(Dialog[Rule]):
    """`apply` writes the rule, or raises StudioError, which leaves the form open."""

    DESCRIPTION_LABEL = "Description"
    DEFAULT_CSS = "RuleForm .preview { height: 2; margin-top: 1; }"
    BINDINGS = keys.RULE_FORM

    def __init__(
        self,
        contract: Contract,
        table: Table,
        start: Rule,
        apply: Callable[[Rule], object],
        new: bool,
        preview: Preview | None = None,
    ) -> None:
        title = f"Add a rule to {table.name}" if new else f"{labels.subject(start)}: {labels.describe(start)}"
        super().__init__(title, ("enter/^s", "done"), ("tab", "next field"), *([("^r", "run")] if preview else []))
        self.on_needs_upgrade: Callable[[NeedsUpgrade], object] = self.show_error
        self._preview, self._result = preview, Static(classes="preview")
        self._pause: Timer | None = None
        self._contract, self._start, self._apply, self._new = contract, start, apply, new
        self._table, self._columns = table, list(table.fields.values())
        self._first_kind, self._first_setting = start.measure.as_form() or ("", "")
        self._shown_kind = self._first_kind
        names = [
            (paint("(the whole table)"), _WHOLE_TABLE),
            *((paint(c.field), i) for i, c in enumerate(self._columns)),
        ]
        place = next((i for i, column in enumerate(self._columns) if (column.field,) == start.subject), _WHOLE_TABLE)
        self._column = Select(names, value=place, allow_blank=False, compact=True)
        kinds = [(kind.title, key) for key, kind in FORMS.items()]
        self._kind = Select(kinds, value=self._first_kind or "nulls", allow_blank=False, compact=True)
        self._setting = Input("" if self._is_sql else self._first_setting, compact=True)
        self._query = TextArea(self._first_setting if self._is_sql else "", compact=True)
        self._first_threshold = labels.limit(start.threshold, start.unit)
        self._threshold = Input(self._first_threshold, compact=True)
        severities = [("Fail the run", False), ("Only warn", True)]
        self._warns = Select(severities, value=start.only_warns, allow_blank=False, compact=True)
        self._first_description = " ".join((start.description or "").split())
        self._description = Input(self._first_description, "why this matters", compact=True)
        self._setting_field, self._query_field = field("", self._setting), field("Query", self._query)
        self._explanation = Static()

    @property
    def _is_sql(self) -> bool:
        return self._shown_kind in FORMS and FORMS[self._shown_kind].is_sql

    @property
    def waiting(self) -> bool:
        """From a keystroke until the preview has been asked for."""
        return self._pause is not None

    def body(self) -> ComposeResult:
        if self._new:
            yield field("Rule", self._kind, tight=True)
            yield field("Column", self._column, tight=True)
        yield self._setting_field
        yield self._query_field
        yield field("Threshold", self._threshold)
        yield field("", self._explanation, tight=True)
        yield field("If broken", self._warns)
        yield field(self.DESCRIPTION_LABEL, self._description, tight=True)
        if self._preview:
            yield self._result

    def on_mount(self) -> None:
        self._show_fields()
        editors = ((self._query_field, self._query), (self._setting_field, self._setting))
        first = next((editor for row, editor in editors if row.display), self._threshold)
        self.set_focus(self._kind if self._new else first)
        self.action_preview(False)

    def on_unmount(self) -> None:
        if self._preview:
            self._preview.stop()

    def on_input_changed(self) -> None:
        self.clear_message()
        if self._preview:
            if self._pause:
                self._pause.stop()
            self._pause = self.set_timer(_PAUSE, lambda: self.action_preview(False))

    def show_message(self, text: Text | None) -> None:
        super().show_message(text)
        self._result.display = text is None

    def on_text_area_changed(self) -> None:
        self.on_input_changed()

    def action_preview(self, asked: bool) -> None:
        self._pause = None
        if self._preview is None:
            return
        try:
            self._preview.show(self._rule(), asked, lambda text: self._result.update(text, layout=False))
        except StudioError as error:
            self._preview.stop()
            self._result.update(prose(error, "muted"), layout=False)

    def on_select_changed(self, changed: Select.Changed) -> None:
        if changed.select is self._kind and changed.value != self._shown_kind:
            self._shown_kind = str(changed.value)
            kind = FORMS[self._shown_kind]
            self._threshold.value = labels.limit(kind.threshold, kind.unit)
            self._show_fields()
        self.on_input_changed()

    def submit(self) -> None:
        try:
            self._apply(rule := self._rule())
        except NeedsUpgrade as refusal:
            self.on_needs_upgrade(refusal)
        else:
            self.answer(rule)

    def _show_fields(self) -> None:
        kind = FORMS.get(self._shown_kind)
        self._query_field.display = self._is_sql
        self._setting_field.display = bool(kind and kind.setting) and not self._is_sql
        if kind and kind.setting:
            (self._query_field if kind.is_sql else self._setting_field).query_one(Label).update(kind.setting)
            self._setting.placeholder = self._query.placeholder = kind.example
        self._explanation.update(prose((kind or FORMS["nulls"]).threshold_help, "muted"))

    def _rule(self) -> Rule:
        rule, key = self._start, self._shown_kind
        setting = self._query.text if self._is_sql else self._setting.value
        if key and (self._new or setting != self._first_setting):
            kind, place = FORMS[key], self._column.value if self._new else None
            column: Column | None = next((c for c in self._columns if (c.field,) == rule.subject), None)
            if isinstance(place, int):
                column = None if place == _WHOLE_TABLE else self._columns[place]
            measure = kind.build(self._table, column, setting, self._contract.dialect)
            if not self._new and isinstance(measure, m.Invalid) and isinstance(rule.measure, m.Invalid):
                measure = measure.with_types_of(rule.measure)
            rule = Rule(rule.table, measure, kind.threshold, kind.unit) if self._new else replace(rule, measure=measure)
            rule = in_unit(rule, rule.unit)
        if self._new or self._threshold.value != self._first_threshold:
            rule = read_threshold(self._threshold.value, rule)
        if self._warns.value != self._start.only_warns:
            rule = replace(rule, severity="warning" if self._warns.value else None)
        described = self._description.value != self._first_description
        description = self._description.value.strip() or None if described else self._start.description
        return replace(rule, description=description)
