from collections.abc import Callable
from itertools import zip_longest

from rich.text import Text
from textual.app import ComposeResult
from textual.timer import Timer
from textual.widgets import Input, Label, Select, Static, TextArea

from studio.contract import Contract, Rule, Table, labels
from studio.contract import measures as m
from studio.contract.measures.forms import Setting
from studio.contract.time_columns import time_columns
from studio.contract.write.placement import NeedsUpgrade
from studio.errors import StudioError
from studio.tui import keys
from studio.tui.features.rules.preview import Preview
from studio.tui.features.rules.scope_fields import NameSuggester, ScopeFields
from studio.tui.text import paint, prose
from studio.tui.widgets.dialog import Dialog, Question, field
from studio.workspace.rule_form import KINDS, Fields, fields_of, rule_of

_WHOLE_TABLE = -1
_PAUSE = 0.3
_ROOMY = 28
_MOST_SETTINGS = max(len(kind.settings) for kind in KINDS.values())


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
        first = fields_of(start, contract, table)
        self._shown_kind = first.kind
        names = [
            (paint("(the whole table)"), _WHOLE_TABLE),
            *((paint(c.field), i) for i, c in enumerate(self._columns)),
        ]
        place = next((i for i, column in enumerate(self._columns) if column is first.column), _WHOLE_TABLE)
        self._first_place = place
        self._column = Select(names, value=place, allow_blank=False, compact=True)
        kinds = [(kind.title, key) for key, kind in KINDS.items()]
        self._kind = Select(kinds, value=first.kind or "nulls", allow_blank=False, compact=True)
        self._names = NameSuggester(column.physical_name for column in table.columns)
        texts = [*(() if self._is_sql else first.settings), *[""] * _MOST_SETTINGS][:_MOST_SETTINGS]
        self._inputs = [Input(text, compact=True) for text in texts]
        self._query = TextArea(first.settings[0] if self._is_sql else "", compact=True)
        self._threshold = Input(first.threshold, compact=True)
        severities = [("Fail the run", False), ("Only warn", True)]
        self._warns = Select(severities, value=first.only_warns, allow_blank=False, compact=True)
        self._description = Input(first.description, "why this matters", compact=True)
        self._scope = ScopeFields(contract, table, first.scope)
        self._setting_rows = [field("", each, tight=index > 0) for index, each in enumerate(self._inputs)]
        self._query_row = field("Query", self._query)
        self._limit_rows = field("Threshold", self._threshold), field("If broken", self._warns, tight=True)
        self._explanation = Static()
        self._first_sql = self._query.text.strip(), first.scope.where

    @property
    def _settings(self) -> tuple[Setting, ...]:
        return KINDS[self._shown_kind].settings if self._shown_kind else ()

    @property
    def _is_sql(self) -> bool:
        return any(setting.is_sql for setting in self._settings)

    @property
    def waiting(self) -> bool:
        """From a keystroke until the preview has been asked for."""
        return self._pause is not None

    def body(self) -> ComposeResult:
        if self._new:
            yield field("Rule", self._kind, tight=True)
            yield field("Column", self._column, tight=True)
        yield from (*self._setting_rows, self._query_row, self._limit_rows[0])
        yield field("", self._explanation, tight=True)
        yield self._limit_rows[1]
        yield field(self.DESCRIPTION_LABEL, self._description, tight=True)
        yield from self._scope.rows
        if self._preview:
            yield self._result

    def on_mount(self) -> None:
        self._show_fields()
        if self.app.size.height < _ROOMY:
            self._query.styles.height = 3
        else:
            self._result.styles.height = 4
        editors = ((self._query_row, self._query), (self._setting_rows[0], self._inputs[0]))
        first = next((editor for row, editor in editors if row.display), self._threshold)
        self.set_focus(self._kind if self._new else first)
        self.action_preview(False)

    def on_unmount(self) -> None:
        if self._preview:
            self._preview.stop()

    def on_input_changed(self) -> None:
        self.clear_message()
        self._fill_in()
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
            kind = KINDS[self._shown_kind]
            self._threshold.value = labels.limit(kind.threshold, kind.unit)
            self._show_fields()
            if issubclass(m.KINDS.get(self._shown_kind, m.Measure), m.ServiceLevel):
                self._choose_time_column()
        self.on_input_changed()

    def action_back(self) -> None:
        """SQL takes long to type again."""
        if (self._query.text.strip(), self._scope.typed.where) == self._first_sql:
            super().action_back()
        else:
            question = Question("Leave the form?", "The SQL that you typed is not kept.", ("d", "discard"))
            self.ask(question, lambda _: self.call_after_refresh(self.answer, None))

    def submit(self) -> None:
        self._fill_in()
        try:
            self._apply(rule := self._rule())
        except NeedsUpgrade as refusal:
            self.on_needs_upgrade(refusal)
        else:
            self.answer(rule)

    def _choose_time_column(self) -> None:
        names = time_columns(self._contract, self._table.physical_name)
        places = [i for name in names for i, column in enumerate(self._columns) if column.field == m.Field(name)]
        if places and self._column.value not in places:
            self._column.value = places[0]

    def _fill_in(self) -> None:
        """For a form in which one field follows another."""

    def _show_fields(self) -> None:
        kind, lines = KINDS[self._shown_kind or "nulls"], () if self._is_sql else self._settings
        self._query_row.display = self._is_sql
        if self._is_sql:
            self._query_row.query_one(Label).update(kind.settings[0].label)
            self._query.placeholder = kind.settings[0].example
        for row, editor, setting in zip_longest(self._setting_rows, self._inputs, lines):
            row.display = setting is not None
            if setting:
                row.query_one(Label).update(setting.label)
                editor.placeholder, editor.suggester = setting.example, self._names if setting.names_columns else None
        for row in (*self._limit_rows, *self._scope.rows):
            row.display = kind.has_threshold
        self._explanation.update(prose(kind.help, "muted"))

    def _rule(self) -> Rule:
        place, texts = (
            self._column.value if self._new else self._first_place,
            [self._query.text] if self._is_sql else [e.value for e in self._inputs],
        )
        fields = Fields(
            self._shown_kind,
            self._columns[place] if isinstance(place, int) and place != _WHOLE_TABLE else None,
            tuple(texts[: len(self._settings)]),
            self._threshold.value,
            bool(self._warns.value),
            self._description.value,
            self._scope.typed,
        )
        return rule_of(fields, self._start, self._contract, self._table, self._new)
