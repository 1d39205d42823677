"""Adding a service level, which starts from what it promises."""

from studio.contract import Rule
from studio.contract import measures as m
from studio.contract.time_columns import time_columns
from studio.errors import StudioError
from studio.tui.app import StudioApp
from studio.tui.features.rules.actions import open_rule_form
from studio.tui.features.settings.actions import open_form
from studio.tui.widgets.dialog import Choice, Picker
from studio.workspace.rule_form import KINDS

_EXAMPLES: dict[type[m.ServiceLevel], str] = {
    m.Freshness: "within 24 hours",
    m.Availability: "07:00 on business days",
    m.Frequency: "each day",
    m.Retention: "3 years",
}


def add(app: StudioApp) -> None:
    contract = app.selection.need_contract().editable
    table = contract.table(app.selection.table or "")
    column = table and table.column(next(iter(time_columns(contract, table.physical_name)), ""))

    def chosen(kind: type[m.ServiceLevel]) -> None:
        if kind not in _EXAMPLES:
            open_form(app, ("slaProperties",), add=True)
        elif table and column:
            offered, measure = KINDS[kind.kind], kind(column.field, column.timezone)
            open_rule_form(app, Rule(table.physical_name, measure, offered.threshold, offered.unit))
        else:
            raise StudioError("That needs a date or timestamp column, and the contract lists none for this table.")

    choices = [Choice(kind, KINDS[kind.kind].title, example) for kind, example in _EXAMPLES.items()]
    app.ask(Picker("Service level", [*choices, Choice(m.ServiceLevel, "Another", "that no query can check")]), chosen)
