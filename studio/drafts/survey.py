"""Collects the suggestions for some tables: first from the catalog, then from their rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from studio.contract import Contract, Rule
from studio.contract import measures as m
from studio.contract.read.reader import read_tables
from studio.contract.types.type_names import ANY
from studio.contract.write.placement import placements
from studio.document import Document
from studio.drafts.decisions import decide, without_implied, without_superseded
from studio.drafts.evidence import evidence_of
from studio.drafts.new_contract import OutlineFacts, contract_outline, unused
from studio.drafts.profile import TableProfile
from studio.drafts.profiler import profile_table
from studio.drafts.suggested_rules import Candidate, DraftedTable, propose
from studio.drafts.suggesters import FROM_PROFILE
from studio.drafts.suggesters.constraints import declared
from studio.drafts.suggesters.keys import parent_key, parent_table, tables_by_entity
from studio.drafts.suggestion import Evidence, Suggestion
from studio.errors import EditRefused, QueryFailed, StudioError
from studio.sources import Constraints, Session, TableEntry, TableInfo
from studio.sources.adapters import dialect_of
from studio.sources.source import HiddenRows
from studio.verification import MeasurementKey, Options
from studio.verification.execute.measurer import measure_rules

# Small tables are confirmed together, since each run of the verifier reads the catalog again.
_ROWS_TOGETHER = 200_000
_TABLES_TOGETHER = 20


class Survey:
    """The suggestions found so far. SQL is written for the engine `written_for`, or else for the session's."""

    def __init__(self, session: Session, tables: Sequence[TableInfo], written_for: str | None) -> None:
        self._session = session
        outline = contract_outline("", "", None, tables, {})
        self._outline = Contract(Document(""), outline, read_tables(outline))
        self.notes: list[str] = []
        self.gaps: list[str] = []
        self.cautions: dict[str, None] = {}  # on rows that the role may not see
        self.learned: dict[str, OutlineFacts] = {}
        self.evidence: dict[tuple[str, str | None], Evidence] = {}
        constraints = session.constraints(tables[0].entry.schema, [table.name for table in tables])
        dialect = dialect_of(written_for) or session.dialect
        self._subjects = [DraftedTable(t, constraints.get(t.name, Constraints()), dialect, written_for) for t in tables]
        self._declared = {
            each.table.name: without_implied(declared(each, session.dialect.sqlglot_name)) for each in self._subjects
        }
        self._found = {
            name: [self._tidied(each.suggestion) for each in found] for name, found in self._declared.items()
        }

    @property
    def suggestions(self) -> tuple[Suggestion, ...]:
        return tuple(_with_distinct_ids([each for found in self._found.values() for each in found]))

    @property
    def all_notes(self) -> tuple[str, ...]:
        return *self.gaps, *self.cautions, *self.notes

    def declared_measures(self, table: str) -> list[m.Measure]:
        return [each.suggestion.rule.measure for each in self._declared[table]]

    def read_rows(self, listing: Sequence[TableEntry]) -> Iterator[None]:
        """Profile the tables and confirm their rules. Yields each time that there are more suggestions.

        Raises QueryFailed after a lock, a timeout or a lost connection, since another run would find more rules.
        """
        self._find_parents(listing)
        waiting: list[tuple[TableProfile, list[Candidate]]] = []
        unseen: list[HiddenRows] = []
        for done, subject in enumerate(self._subjects):
            name = subject.table.name
            self._session.job.progress(f"Profiling {name}", done, len(self._subjects) if done else 0)
            self._session.hidden_rows.clear()
            try:
                profile = profile_table(self._session, subject.table, self.notes, self.gaps)
            except QueryFailed as failure:
                if not failure.own_fault:
                    raise _stopped(name, failure) from None
                self.gaps.append(f"{name} was drafted from the catalog alone. {failure}")
                continue
            if hidden := next(iter(self._session.hidden_rows.values()), None):
                if hidden.none_show:
                    unseen.append(hidden)
                    self.gaps.append(f"{name} was drafted from the catalog alone. {hidden}")
                    continue
                self.cautions[f"{name}: {hidden}"] = None
            proposed = [each for suggester in FROM_PROFILE for each in suggester(subject, profile)]
            proposed += _loose_types(subject.table)
            waiting.append((profile, without_implied([*self._declared[name], *proposed])))
            self._take_counts(*waiting[-1])
            if len(waiting) >= _TABLES_TOGETHER or sum(each.rows for each, _ in waiting) >= _ROWS_TOGETHER:
                yield
                self._confirm(waiting)
                waiting = []
                yield
        if len(unseen) == len(self._subjects):
            raise StudioError(str(unseen[0]))
        self._confirm(waiting)

    def _find_parents(self, listing: Sequence[TableEntry]) -> None:
        schema = self._subjects[0].table.entry.schema
        tables = tables_by_entity(entry.name for entry in listing if entry.schema == schema)
        named = [
            (subject, column, parent)
            for subject in self._subjects
            for column in subject.table.columns
            if (parent := parent_table(subject.table.name, column.name, tables))
        ]
        known = {subject.table.name: subject.table for subject in self._subjects}
        if others := sorted({parent for _, _, parent in named} - known.keys()):
            known = {**self._session.describe(schema, others), **known}
        for subject, column, parent in named:
            if parent in known and (key := parent_key(column, known[parent])):
                subject.parents[column.name] = known[parent], key

    def _take_counts(self, profile: TableProfile, candidates: list[Candidate]) -> None:
        """What the profile has already counted on every row needs no second scan."""
        name = profile.table.name
        self.evidence |= {(name, column): each for column, each in evidence_of(profile)}
        self.learned[name] = OutlineFacts({c.name: c.classification for c in profile.columns if c.classification})
        for each in candidates:
            if seen := each.suggestion.seen:
                self._found[name] += map(self._tidied, decide(each, seen, profile))

    def _confirm(self, tables: list[tuple[TableProfile, list[Candidate]]]) -> None:
        rules = [each.suggestion.rule for _, found in tables for each in found if not each.suggestion.seen]
        batches = measure_rules(self._session, self._outline, rules, Options(variables={})) if rules else ()
        measured = {key: seen for batch in batches for key, seen in batch.items()}
        for profile, candidates in tables:
            name = profile.table.name
            found: list[Suggestion] = []
            for each in candidates:
                seen = each.suggestion.seen or measured[MeasurementKey.of(each.suggestion.rule)]
                found += decide(each, seen, profile)
            warnings = (seen.table_warning for key, seen in measured.items() if key.table == name)
            self.cautions |= dict.fromkeys(f"{name}: {each}" for each in warnings if each)
            if errors := [seen.error for key, seen in measured.items() if key.table == name and seen.error]:
                if outage := self._session.outage:
                    raise _stopped(name, outage)
                self.gaps.append(
                    f"{name}: {len(errors)} of the proposed rules could not run, and were left out. {errors[0]}"
                )
            self._found[name] = list(map(self._tidied, self._outline_types(profile, without_superseded(found))))

    def _tidied(self, suggestion: Suggestion) -> Suggestion:
        """`required: true` speaks for itself, so only a quality entry keeps its description."""
        rule = replace(suggestion.rule, description=None)
        with suppress(EditRefused):
            if placements(self._outline, rule)[0].path[-1] == "quality":
                return suggestion
        return replace(suggestion, rule=rule)

    def _outline_types(self, profile: TableProfile, found: list[Suggestion]) -> list[Suggestion]:
        """Move the types that the rows confirmed into the outline, and keep the rules that have a place in it."""
        types: dict[m.Field, str] = {}
        for each in found:
            promise = each.rule.measure
            if isinstance(promise, m.ColumnType) and promise.logical:
                field = promise.field
                if not field.steps or m.Field(field.column, field.steps[:-1]) in types:
                    types[field] = promise.logical
        name, json = profile.table.name, {column.name for column in profile.columns if column.type.is_json}
        type_rules = {each.suggestion.rule for each in _loose_types(profile.table)}
        loose = {str(rule.column) for rule in type_rules}
        if untyped := sorted(column for column in loose | json if m.Field(column) not in types):
            self.notes.append(f"{name}: no type is stated for {', '.join(untyped)}, whose values are of several.")
        misdeclared = frozenset(str(rule.column) for rule in type_rules - {each.rule for each in found})
        self.learned[name] = replace(
            self.learned[name], types=types, untyped=frozenset(untyped), misdeclared=misdeclared
        )
        return [
            each
            for each in found
            if not isinstance(each.rule.measure, m.ColumnType)
            and all(field in types for field in each.rule.subject if field.steps and field.column in json)
        ]


def _stopped(table: str, failure: QueryFailed) -> QueryFailed:
    return QueryFailed(f"The draft stopped at {table}, and is not complete. {failure}", own_fault=False)


def _loose_types(table: TableInfo) -> Iterator[Candidate]:
    """In SQLite and in text files, a value need not have its column's type."""
    for column in table.columns:
        loose = column.misfits or column.type_name == ANY
        if loose and column.readable and not column.type.is_json:
            rule = Rule(table.name, m.ColumnType(m.Field(column.name), column.type.logical or "string"))
            yield propose(rule, "data", "high", f"Declared {column.type_name}.")
            if column.type.is_text and column.type.parameters:
                sized = Rule(table.name, m.ColumnType(m.Field(column.name), physical=column.type_name))
                yield propose(sized, "data", "high", f"Declared {column.type_name}.")


def _with_distinct_ids(suggestions: list[Suggestion]) -> Iterator[Suggestion]:
    taken: set[str] = set()
    for each in suggestions:
        taken.add(id_ := unused(each.rule.id or "", taken))
        yield each if id_ == each.rule.id else replace(each, rule=replace(each.rule, id=id_))
