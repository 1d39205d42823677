"""The consumer's screen: request terms, answer the producer's offers, and save a proposal."""

import re
from dataclasses import replace
from pathlib import Path

from rich.text import Text

from studio.contract import Rule, Table
from studio.contract import measures as m
from studio.contract.types.type_names import parse_type
from studio.contract.wording import count
from studio.document import Document
from studio.errors import StudioError
from studio.negotiation.new_columns import column_term
from studio.negotiation.proposal import Position
from studio.negotiation.proposal_files import proposal_document
from studio.negotiation.reasons import is_named_by_description
from studio.negotiation.session import Line
from studio.negotiation.terms import State
from studio.tui import keys
from studio.tui.features.negotiation.dialogs import TermForm
from studio.tui.features.negotiation.terms_screen import TermsScreen
from studio.tui.text import paint
from studio.tui.widgets.dialog import Prompt
from studio.workspace.disk import unused_path


class ConsumerScreen(TermsScreen):
    ACTIONS, BINDINGS = keys.PROPOSING, keys.screen_bindings(keys.PROPOSING)

    def on_mount(self) -> None:
        self.rows.empty = "This contract has no rules yet. Press `a` to ask for one."

    def heading(self) -> list[Text]:
        contract = self.negotiation.contract
        asked = count(sum(line.state not in (State.UNASKED, State.MET) for line in self.negotiation.lines), "request")
        team, name = paint(self.negotiation.proposer, "bold accent"), f"{contract.name} {contract.version or ''}"
        return [Text.assemble(team, paint(" proposes terms for ", "muted"), paint(name, "bold")), paint(asked)]

    def add(self) -> None:
        negotiation, table, here = self.negotiation, self._table(), self.rows.line and self.rows.line.term.example
        field = next((each for each in (*(here.subject if here else ()), *table.fields) if each in table.fields), None)

        def put(typed: Rule) -> None:
            negotiation.trust(typed)
            named = is_named_by_description(typed)
            line = negotiation.add(
                Position(typed) if named else Position(replace(typed, description=None), typed.description)
            )
            self.go_to(line.term)

        start = Rule(table.physical_name, m.Nulls(field) if field else m.RowCount())
        form = TermForm(
            negotiation.contract,
            table,
            start,
            put,
            True,
            self._preview(table),
            negotiation.time_column(table.physical_name),
        )
        self.ask(form, lambda _: self.changed())

    def add_column(self) -> None:
        table = self._table()

        def put(typed: str) -> Line:
            found = re.fullmatch(r"\s*([^:]+?)\s+(\w+(?: ?\([0-9, ]+\))?)\s*(?::(.*))?", typed)
            if found is None or (type_ := parse_type(found[2], None).logical) is None:
                raise StudioError(
                    "Write a name and a type, such as `currency string: For the margin report`. "
                    "A type is string, integer, number, boolean, date, timestamp, or one of SQL's."
                )
            entry = {"name": found[1], "logicalType": type_} | ({} if found[2] == type_ else {"physicalType": found[2]})
            return self.negotiation.add(Position(column_term(table, entry), (found[3] or "").strip() or None, entry))

        def added(line: Line) -> None:
            self.go_to(line.term)
            self.changed()

        self.ask(
            Prompt(f"A new column for {table.name}", "Its name and type, then a colon and your reason.", put), added
        )

    def _table(self) -> Table:
        name = self.rows.line.term.example.table if self.rows.line else None
        if (table := self.negotiation.contract.table(name or self.studio.selection.table or "")) is None:
            raise StudioError("This contract has no table to ask something of.")
        return table

    def save(self) -> None:
        if not (self.negotiation.touched or any(line.ask for line in self.negotiation.lines)):
            raise StudioError("Nothing is asked yet. Press enter on a term to change it.")

        def ask_where(document: Document) -> None:
            def write(name: str) -> Path:
                path = unused_path(name, own=document.path)
                document.save(None if path == document.path else path)
                return path

            message = "An ordinary ODCS file that holds only your requests. The contract itself is not changed."
            self.ask(Prompt("Save the proposal", message, write, str(document.path)), saved)

        def saved(path: Path) -> None:
            self.studio.say(
                f"✓ Saved {path}. Send it to {self.negotiation.producer}, or press `C` to commit it.", "success"
            )
            self.call_after_refresh(self.leave)

        negotiation = self.negotiation.snapshot()
        self.studio.jobs.start("settle", None, lambda _: proposal_document(negotiation), ask_where, self.show_error)
