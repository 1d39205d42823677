"""What is selected: a contract, one of its tables, and a rule among those that the filter shows."""

from collections.abc import Callable, Iterable

from studio.contract import Rule, Table
from studio.document import KeyPath
from studio.errors import StudioError
from studio.sources.catalog import TableEntry
from studio.workspace.changes import Announce, ChangeKind
from studio.workspace.measurement_cache import MeasurementCache
from studio.workspace.open_contract import OpenContract
from studio.workspace.rule_rows import RuleRow, rule_rows


class Selection:
    """Its rows are computed on access, so they always match the latest text."""

    def __init__(self, cache_for: Callable[[OpenContract], MeasurementCache], announce: Announce) -> None:
        self._cache_for, self._announce = cache_for, announce
        self.opened: OpenContract | None = None
        self.filter = ""
        self.marked_rules: set[Rule] = set()
        self.marked_tables: set[TableEntry] = set()
        self.pointed_tables: list[TableEntry] = []  # without a contract, under the cursor of pane 1
        self._table: str | None = None
        self._all: list[RuleRow] = []
        self._shown: list[RuleRow] = []
        self._cursor = 0
        self._rows_of: object = None  # the contract and table that the rows were made for
        self._outdated = False
        self._words: dict[object, tuple[str, object, object, object]] = {}

    @property
    def table(self) -> str | None:
        """The contract's first, unless another one was chosen and is still there."""
        if self.opened and not (self._table and self.opened.contract.table(self._table)):
            self._table = next((table.physical_name for table in self.opened.contract.tables), None)
        return self._table

    @property
    def contract_table(self) -> Table | None:
        return self.opened.contract.table(self.table or "") if self.opened else None

    @property
    def cache(self) -> MeasurementCache:
        """The selected contract's measurements."""
        return self._cache_for(self.need_contract())

    @property
    def all_rows(self) -> list[RuleRow]:
        self._refresh()
        return self._all

    @property
    def rows(self) -> list[RuleRow]:
        """Those that the filter shows."""
        self._refresh()
        return self._shown

    @property
    def cursor(self) -> int:
        self._refresh()
        return self._cursor

    @property
    def row(self) -> RuleRow | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def chosen_rows(self) -> list[RuleRow]:
        """The marked rows, or else all that the filter shows."""
        return [row for row in self.rows if row.rule in self.marked_rules] or self.rows

    @property
    def tables_to_draft(self) -> list[TableEntry]:
        return sorted(self.marked_tables, key=lambda entry: entry.name) or self.pointed_tables

    @property
    def line(self) -> int | None:
        """Where the rule is written or, for one that is left out, its column."""
        row, opened = self.row, self.opened
        if row is None or opened is None or opened.document.error:
            return None
        table = row.contract.table(row.rule.table)
        parent = (table.fields.get(row.rule.subject[0]) if table and row.rule.subject else None) or table
        return opened.document.position(row.rule.path if row.checked else parent.path if parent else ()).line

    def need_contract(self) -> OpenContract:
        if self.opened is None:
            raise StudioError("No contract is open. Choose a table in pane 1 and press enter to draft one.")
        return self.opened

    def need_row(self) -> RuleRow:
        self.need_contract()
        if self.row is None:
            raise StudioError("There is no rule here. Press a to add one.")
        return self.row

    def outdate(self) -> None:
        self._outdated = True

    def select(self, opened: OpenContract | None, table: str | None = None) -> None:
        if self._switch(opened, table):
            self._announce(ChangeKind.RULE)

    def set_filter(self, text: str) -> None:
        self._refresh()
        self.filter = text
        self._apply_filter()
        self._announce(ChangeKind.RULE)

    def mark_rules(self, rules: Iterable[Rule]) -> None:
        self.marked_rules = set(rules)
        self._announce(ChangeKind.RULE)

    def move_to(self, index: int) -> None:
        self._cursor = max(0, min(index, len(self.rows) - 1))
        self._announce(ChangeKind.RULE)

    def follow(self, rule: Rule) -> None:
        """Go to the row of a rule of the selected table, if the filter shows it."""
        self._refresh()
        self._find(rule)
        self._announce(ChangeKind.RULE)

    def go_to_rule(self, opened: OpenContract, rule: Rule) -> None:
        self._switch(opened, rule.table or (self.table if opened is self.opened else None))
        self._find_path(rule.path)
        self.follow(rule)

    def go_to_line(self, line: int) -> None:
        """Select the table and the rule that are written nearest to it."""
        if (opened := self.opened) and not opened.document.error:
            path = opened.document.path_at(line)
            tables = (table.physical_name for table in opened.contract.tables if table.path == path[:2])
            rules = (rule.table for rule in opened.contract.rules if rule.path == path[:2])
            self._switch(opened, next(tables, None) or next(rules, None) or self.table)
            self._find_path(path)
        self._announce(ChangeKind.LINE)

    def _switch(self, opened: OpenContract | None, table: str | None) -> bool:
        before = self.opened, self.table
        self.opened, self._table = opened, table
        if switched := before != (opened, self.table):
            self._announce(ChangeKind.CONTENT)
        return switched

    def _refresh(self) -> None:
        if self._outdated:
            self._outdated, opened = False, self.opened
            self._all = rule_rows(opened, self.table, self._cache_for(opened)) if opened else []
            if self._rows_of != (opened, self.table):
                self._rows_of, self._shown, self._cursor, self.marked_rules = (opened, self.table), [], 0, set()
            self._apply_filter()

    def _apply_filter(self) -> None:
        before = self._shown[self._cursor] if self._shown else None
        self._shown = self._matching(self.filter.casefold().split())
        self._cursor = max(0, min(self._cursor, len(self._shown) - 1))
        if self.marked_rules:
            self.marked_rules &= {row.rule for row in self._shown}
        if before and not (self.row and self.row.rule == before.rule):
            self._find(before.rule)

    def _matching(self, wanted: list[str]) -> list[RuleRow]:
        """Describing and judging thousands of rules is slow, so each row's search text is cached by object identity."""
        known, self._words, found = self._words, {}, []
        for row in self._all if wanted else ():
            key = id(row.rule), id(row.seen), id(row.suggestion), row.checked, row.stale
            # Holding the objects keeps their ids from being used again.
            entry = self._words[key] = known.get(key) or (row.words, row.rule, row.seen, row.suggestion)
            if all(map(entry[0].__contains__, wanted)):
                found.append(row)
        return found if wanted else self._all

    def _find(self, rule: Rule) -> None:
        rows, current = self.rows, self.row
        if current and current.rule == rule and rule.path in ((), current.rule.path):
            return
        reads = rule.measure.reads
        if equal := [index for index, row in enumerate(rows) if row.rule.measure.reads == reads and row.rule == rule]:
            self._cursor = next((index for index in equal if rows[index].rule.path == rule.path), equal[0])

    def _find_path(self, path: KeyPath) -> None:
        rows = self.rows
        near = [index for index, row in enumerate(rows) if row.checked and row.rule.path[:2] == path[:2]]
        for depth in range(3, len(path) + 1):
            near = [index for index in near if rows[index].rule.path[:depth] == path[:depth]] or near
        if near and len(path) >= 2:
            self._cursor = near[0]
