"""Finds schema drift between a contract and its database, as edits that can each be accepted or refused."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial
from typing import Literal

from studio.contract import Column, Contract, Rule, Spelling, Table, labels, read_contract, wording
from studio.contract import measures as m
from studio.contract.types.type_names import fits_logical_type, fits_physical_type
from studio.contract.write.add_drop import drop_rule
from studio.document import Document
from studio.drafts import column_edits, name_hints
from studio.drafts.new_contract import OutlineFacts
from studio.drafts.scan_cost import stop_if_costly
from studio.drafts.suggestion import Draft, Suggestion, not_covered
from studio.drafts.survey import Survey
from studio.errors import StudioError
from studio.sources import ColumnInfo, Job, Session, Source, TableInfo, match_name
from studio.verification import MeasurementKey, Options
from studio.verification.execute.measurer import measure_rules
from studio.verification.measurement import gathered

_MOST_NAMED = 10
_SPELLINGS = (Spelling.REQUIRED, Spelling.UNIQUE, Spelling.PRIMARY_KEY, Spelling.RELATIONSHIP)


@dataclass(frozen=True)
class Edit:
    kind: Literal["added", "dropped", "retyped", "renamed"]
    subject: str
    message: str
    apply: Callable[[Contract], Document]
    otherwise: tuple["Edit", ...] = ()  # for a probable rename that is refused: the drop and the add
    optional: bool = False  # it gives up a promise, so it is made only when someone chooses it

    def __str__(self) -> str:
        return f"{self.kind:<8}{self.subject}: {self.message}"


@dataclass(frozen=True)
class Drift:
    edits: tuple[Edit, ...]
    # Every suggestion here is unchecked. The rules of an added column are part of its edit.
    draft: Draft
    unenforced: tuple[Rule, ...] = ()  # keys and required columns that a table does not declare

    @property
    def unenforced_note(self) -> str | None:
        named = list(map(_label, self.unenforced[:_MOST_NAMED]))
        more = f", and {len(self.unenforced) - len(named)} more" * (len(self.unenforced) > len(named))
        return f"No constraint in the database enforces: {'; '.join(named)}{more}." if named else None

    def others(self, document: Document) -> list[Suggestion]:
        """The suggestions on topics that the text does not cover."""
        return not_covered(read_contract(document), self.draft.suggestions)


def find_drift(
    contract: Contract,
    source: Source,
    *,
    schema: str | None = None,
    profile: bool = True,
    ask_first: bool = False,
    timeout: float | None = None,
    job: Job | None = None,
) -> Drift:
    if error := contract.document.error:
        raise StudioError(f"The YAML is broken at line {error.position.line}. {error.message}")
    if not contract.tables:
        raise StudioError("This contract has no tables to compare. Start one with `studio draft`.")

    with Options(schema=schema, timeout=timeout).session(contract, source, job) as session:
        return session.consistently(lambda: _drift(contract, source, session, profile, ask_first))


def _drift(contract: Contract, source: Source, session: Session, profile: bool, ask_first: bool) -> Drift:
    described = session.describe(session.schema, [table.physical_name for table in contract.tables])
    pairs = [(t, described[hit]) for t in contract.tables if (hit := match_name(t.physical_name, described))]
    if not pairs:
        raise StudioError(f"The schema {session.schema} has none of this contract's tables. Check --db and --schema.")
    listing = session.tables() if profile else []
    if profile and ask_first:
        listed = {(entry.schema, entry.name): entry for entry in listing}
        stop_if_costly(source, [listed.get((each.entry.schema, each.name), each.entry) for _, each in pairs])
    survey = Survey(session, list({actual.name: actual for _, actual in pairs}.values()), contract.dialect)
    for _ in survey.read_rows(listing) if profile else ():
        pass
    own_name = {actual.name: table.physical_name for table, actual in pairs}
    suggestions = [replace(s, rule=replace(s.rule, table=own_name[s.rule.table])) for s in survey.suggestions]
    edits: list[Edit] = []
    unenforced: list[Rule] = []
    for table, actual in pairs:
        checked = [each for each in suggestions if each.checked and each.rule.table == table.physical_name]
        learned = survey.learned.get(actual.name, OutlineFacts())
        edits += _table_drift(contract, table, actual, source.dialect.name, learned, checked)
        if actual.entry.kind == "table":
            unenforced += unenforced_rules(contract, table, actual, survey.declared_measures(actual.name))
    if profile and unenforced:
        edits += _broken_rules(session, contract, unenforced)
    missing = [table.physical_name for table in contract.tables if not match_name(table.physical_name, described)]
    notes = [f"The database has no table {name}. It was left in the contract." for name in missing]
    evidence = {(own_name[table], column): each for (table, column), each in survey.evidence.items()}
    offered = tuple(replace(each, checked=False) for each in suggestions)
    draft = Draft(contract.document, offered, (*notes, *survey.all_notes), evidence, tuple(survey.gaps))
    return Drift(tuple(edits), draft, tuple(unenforced))


def updated(document: Document, edits: Sequence[Edit]) -> Document:
    # New rules may name a renamed column, so they come last.
    for edit in sorted(edits, key=lambda edit: edit.kind == "added"):
        document = edit.apply(read_contract(document))
    return document


def _label(rule: Rule) -> str:
    return f"{labels.subject(rule)} {labels.describe(rule)}"


def _broken_rules(session: Session, contract: Contract, rules: list[Rule]) -> Iterator[Edit]:
    measured = gathered(measure_rules(session, contract, rules, Options(variables={})))
    if session.outage and any(seen.error for seen in measured.values()):
        raise session.outage
    for rule in rules:
        if bad := measured[MeasurementKey.of(rule)].bad_rows:
            message = (
                f"the table does not enforce `{labels.describe(rule)}`, and it fails on {wording.count(bad, 'row')}"
            )
            subject = f"rule on {labels.subject(rule)}"
            yield Edit("dropped", subject, message, partial(without_rule, rule), optional=True)


def _table_drift(
    contract: Contract, table: Table, actual: TableInfo, engine: str, learned: OutlineFacts, rules: list[Suggestion]
) -> Iterator[Edit]:
    name = table.physical_name
    matched = {column.field: found for column in table.columns if (found := actual.column(column.physical_name))}
    gone = [column for column in table.columns if column.field not in matched]
    known = {column.name for column in matched.values()}
    new = [column for column in actual.columns if column.name not in known]

    def same_type(stated: Column, column: ColumnInfo) -> bool:
        physical, logical, written_for = stated.physical_type, stated.logical_type, contract.dialect or engine
        if physical and not fits_physical_type(physical, written_for, column.type, column.type_name, engine):
            return False
        return not logical or fits_logical_type(logical, column.type, contract.standard, engine)

    def added(column: ColumnInfo) -> Edit:
        own = [each for each in rules if any(field.column == column.name for field in each.rule.subject)]
        message = column.type_name.lower() + (f", with {wording.count(len(own), 'rule')}" if own else "")
        return Edit(
            "added", f"{name}.{column.name}", message, partial(column_edits.add, name, actual, column, learned, own)
        )

    def dropped(column: Column) -> Edit:
        dependent = list(map(_label, column_edits.rules_that_need(contract, table, column)))
        message = "the table no longer has it" + (f"; these go with it: {'; '.join(dependent)}" if dependent else "")
        return Edit(
            "dropped", f"{name}.{column.physical_name}", message, partial(column_edits.drop, name, column.field)
        )

    last_known = max((place for place, column in enumerate(actual.columns) if column.name in known), default=-1)
    guesses = [
        (_rename_score(table, old, actual, column, known, last_known), old, column)
        for old in gone
        for column in new
        if same_type(old, column)
    ]
    renames = []
    for score, old, column in sorted(guesses, key=lambda guess: -guess[0]):
        if score >= 0.7 and old in gone and column in new:
            gone.remove(old)
            new.remove(column)
            renames.append((old, column))
    for old, column in sorted(renames, key=lambda pair: pair[0].path):
        rename = partial(column_edits.rename, name, old.field, column.name)
        message = f"probably {column.name} now; its rules stay"
        yield Edit("renamed", f"{name}.{old.physical_name}", message, rename, (dropped(old), added(column)))
    yield from map(dropped, gone)
    for stated in table.columns:
        if (found := matched.get(stated.field)) and not same_type(stated, found):
            message = f"{stated.physical_type or stated.logical_type} is now {found.type_name.lower()}"
            if unfit := column_edits.rules_of_the_old_type(contract, table, stated, found):
                message += f"; these go with the old type: {'; '.join(map(labels.describe, unfit))}"
            yield Edit(
                "retyped", f"{name}.{found.name}", message, partial(column_edits.retype, name, stated.field, found)
            )
    yield from map(added, new)


def _rename_score(
    table: Table, old: Column, actual: TableInfo, new: ColumnInfo, known: set[str], last_known: int
) -> float:
    """From how alike the names are, and from the place: a new column goes last, and a renamed one stays put."""
    ours, theirs = name_hints.words(old.physical_name), name_hints.words(new.name)
    alike = SequenceMatcher(None, "_".join(ours), "_".join(theirs)).ratio()
    within = set(ours) <= set(theirs) or set(theirs) <= set(ours)
    place = actual.columns.index(new)
    above_now = sum(column.name in known for column in actual.columns[:place])
    above_then = sum(bool(actual.column(c.physical_name)) for c in table.columns[: table.columns.index(old)])
    in_place = (0.7 if place < last_known else 0.15) if above_now == above_then else -0.1
    return max(alike, 0.8 * within) + in_place


def unenforced_rules(
    contract: Contract, table: Table, actual: TableInfo, declared: Iterable[m.Measure]
) -> Iterator[Rule]:
    """Those on columns that the table still has."""
    constraints = [(each.kind, set(each.reads)) for each in declared]
    for rule in contract.rules:
        if rule.table != table.physical_name or rule.spelling not in _SPELLINGS or not rule.measure.counts_rows:
            continue
        columns = [None if field.steps else actual.column(field.column) for field in rule.measure.reads]
        fields = {m.Field(column.name) for column in columns if column}
        # A narrower key implies a wider one.
        if all(columns) and not any(kind == rule.measure.kind and on <= fields for kind, on in constraints):
            yield rule


def without_rule(rule: Rule, contract: Contract) -> Document:
    """A primary key goes with the `required` that it implies."""
    while held := next((each for each in contract.rules if each == rule and each.spelling in _SPELLINGS), None):
        contract = read_contract(drop_rule(contract, held))
    return contract.document
