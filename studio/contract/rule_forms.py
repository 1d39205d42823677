"""The kinds of rule that people add by hand, in the order of the rule form."""

from dataclasses import replace

from studio.contract import measures as m
from studio.contract.measures.forms import Form
from studio.contract.tables import Column, Table
from studio.errors import EditRefused

_IN_ORDER = sorted(m.KINDS.values(), key=lambda kind: kind.form_order)
FORMS = {key: form for kind in _IN_ORDER for key, form in kind.forms().items()}


def build_measure(kind: Form, table: Table, column: Column | None, text: str, dialect: str | None) -> m.Measure:
    if kind.setting and not text.strip():
        raise EditRefused(f"Fill in “{kind.setting}”.")
    if kind.on_column and column:
        measure: m.Measure = kind.on_column(column, text)
    elif kind.on_table:
        measure = kind.on_table(table, text)
    else:
        raise EditRefused("Choose a column for this kind of rule.")
    return replace(measure, dialect=dialect) if isinstance(measure, m.Query) else measure
