"""Reads a proposal, and maps it to the contract's tables and columns. It is someone else's file, so not trusted."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from studio.contract import Column, Contract, Rule, Spelling, Table, read_contract
from studio.contract import measures as m
from studio.contract.mappings import mapping_of, text_of
from studio.contract.proposal_mark import mark_of
from studio.contract.read.service_levels import service_level_rules
from studio.contract.scopes.scoped_rules import scope_of, unscoped, with_scope
from studio.contract.tables import find_element
from studio.contract.variables import has_variables, resolve_variables
from studio.contract.wording import did_you_mean
from studio.diff.rule_pairs import moved
from studio.diff.type_changes import type_changes
from studio.document import Document
from studio.errors import EditRefused, StudioError
from studio.negotiation.new_columns import column_entry, column_term
from studio.negotiation.proposal_mistakes import unread_parts
from studio.negotiation.reasons import IMPACT, read_reason

FORMAT = 1
_TYPE_KEYS = ("logicalType", "physicalType")


@dataclass(frozen=True)
class Position:
    """What one side wants of a term. `rule` is None when it wants no rule at all."""

    rule: Rule | None
    reason: str | None = None
    # The entry as it stands, for a rule that is only text or for a new column.
    entry: dict[str, Any] | None = field(default=None, compare=False)
    brings: tuple[Rule, ...] = field(default=(), compare=False, kw_only=True)  # the rules of a new column


@dataclass(frozen=True)
class Ask(Position):
    """A consumer's request for one term."""

    rule: Rule
    problem: str | None = None  # why it cannot be negotiated
    as_written: Rule | None = field(default=None, compare=False)  # under the names of its own file
    declined: bool = False  # in an earlier round


@dataclass(frozen=True)
class Proposal:
    consumer: str
    asks: tuple[Ask, ...]
    document: Document | None = None  # None when it has no file of its own here
    caution: str | None = None
    team: str | None = None  # when `consumer` had to be numbered, to tell two of its files apart


@dataclass(frozen=True)
class CounterProposal:
    """The producer's answer to one consumer."""

    consumer: str
    offers: tuple[Ask, ...]
    open: tuple[Ask, ...]  # the requests that the offers answer
    closed: tuple[Ask, ...]  # requests that were declined or met in part, each with the producer's reason
    document: Document | None
    granted: tuple[Ask, ...] = ()  # the producer's edits to the contract, on a branch that is not merged


def read_proposal(contract: Contract, document: Document, consumer: str | None = None) -> Proposal | CounterProposal:
    name = document.path or "The proposal"
    if error := document.error:
        raise StudioError(f"{name}, line {error.position.line}: {error.message}")
    mark = mark_of(document) or {}
    if str(mark.get("format", FORMAT)) != str(FORMAT):
        raise StudioError(f"{name} is a proposal in format {mark['format']}. Upgrade Contract Studio to read it.")
    proposed = read_contract(document)
    if answered := text_of(mark, "answers"):
        kept = ({"apiVersion": "v3.1.0", **mapping_of(mark, key)} for key in ("open", "compromised", "declined"))
        still_open, compromised, declined = (_asks(contract, read_contract(Document.from_data(each))) for each in kept)
        closed = (*compromised, *(replace(ask, declined=True) for ask in declined))
        return CounterProposal(answered, _asks(contract, proposed), still_open, closed, document)
    if not (proposed.tables or proposed.rules or mark):
        raise StudioError(f"{name} proposes nothing: it has no `schema` and no `slaProperties`.")
    caution = None
    if proposed.id and contract.id and proposed.id != contract.id:
        caution = f"This proposal is for the contract `{proposed.id}`, not `{contract.id}`."
    asks = _asks(contract, proposed)
    asks += tuple(_unread_requests(contract, proposed, asks))
    caution = caution or (None if asks else f"{name} holds no term, so it asks for nothing.")
    return Proposal(_consumer(contract, proposed, consumer), asks, document, caution)


def counterparts(ours: Table, theirs: Table) -> dict[m.Field, Column]:
    """For each of our columns, the other table's column of that name."""
    found = {}

    def match(columns: tuple[Column, ...], others: tuple[Column, ...]) -> None:
        exact = {other.physical_name: other for other in others}
        for column in columns:
            other = exact.get(column.physical_name) or find_element(others, column.physical_name)
            if other := other or find_element(others, column.name):
                found[column.field] = other
                match(column.children + column.entries, other.children + other.entries)

    match(ours.columns, theirs.columns)
    return found


def table_like(contract: Contract, table: Table) -> Table | None:
    return contract.table(table.physical_name) or contract.table(table.name)


def _consumer(contract: Contract, proposed: Contract, fallback: str | None) -> str:
    """Returns the proposing team. A copy of the whole contract still names the producer's, which is skipped."""
    if proposed.owner and proposed.owner != contract.owner:
        return proposed.owner
    if added := [name for name in proposed.consumers if name not in contract.consumers]:
        return added[0]
    own = {"odcs", "proposal", "yaml", "yml", contract.name, *(contract.document.path or Path()).name.split(".")}
    parts = (proposed.document.path or Path()).name.split(".")
    return fallback or next((part for part in parts if part and part not in own), "consumer")


def _asks(contract: Contract, proposed: Contract) -> tuple[Ask, ...]:
    tables = {table.physical_name: table_like(contract, table) for table in proposed.tables}
    columns = {t.physical_name: counterparts(t, ours) for t in proposed.tables if (ours := tables[t.physical_name])}
    names = {table: {field: column.field for field, column in found.items()} for table, found in columns.items()}
    known = {rule.measure for rule in contract.rules}
    descriptions = {rule.description for rule in contract.rules}
    descriptions |= {
        text_of(entry, IMPACT) for r in contract.rules if isinstance(entry := contract.document.get(r.path), dict)
    }
    descriptions |= {text_of(c.settings, "description") for table in contract.tables for c in table.fields.values()}
    rules = list(_rules(contract, proposed))
    ruled = {(rule.table, rule.subject) for rule in rules if not isinstance(rule.measure, m.ColumnType)}
    asks = list(_new_columns(contract, proposed, tables, columns, descriptions))
    taken = {rule.path for ask in asks for rule in (ask.as_written, *ask.brings) if rule}
    rules = [rule for rule in rules if rule.path not in taken]
    # A copy of the contract also copies its unreadable rules, and asks nothing by them.
    for written in (rule for rule in rules if not (isinstance(rule.measure, m.Broken) and rule.measure in known)):
        table = tables.get(written.table) or (contract.table(written.table) if written.table else None)
        rule, problem = _translate(contract, table, written, names.get(written.table, {}), known)
        if isinstance(rule.measure, m.ColumnType):
            if problem is None and table:
                problem = _other_type(contract, table.fields[rule.measure.field], proposed, written)
            elif (written.table, written.subject) in ruled:
                continue
            if problem is None:
                continue
        entry = proposed.document.get(written.path) if isinstance(rule.measure, m.Unchecked) else None
        reason = read_reason(proposed, written, descriptions)
        asks.append(Ask(rule, reason, entry if isinstance(entry, dict) else None, problem, written))
    return tuple(asks)


def _new_columns(
    contract: Contract,
    proposed: Contract,
    tables: dict[str, Table | None],
    known: dict[str, dict[m.Field, Column]],
    descriptions: set[str | None],
) -> Iterator[Ask]:
    """A name that is near one of the contract's, and has no type, is taken for a slip."""
    for theirs, ours in ((each, table) for each in proposed.tables if (table := tables[each.physical_name])):
        names = [name for each in ours.columns for name in (each.name, each.physical_name)]
        for column in (each for each in theirs.columns if each.field not in known[theirs.physical_name]):
            entry = column_entry(column)
            is_slip = not entry.keys() & _TYPE_KEYS and did_you_mean(column.name, names)
            own = [rule for rule in proposed.rules if rule.path[: len(column.path)] == column.path]
            brought = [rule for rule in own if rule.subject == (column.field,) and _is_built_in(rule.measure)]
            if is_slip or "name" not in entry or has_variables(repr((entry, brought))):
                continue
            term = column_term(ours, entry, brought)
            written = replace(term, table=theirs.physical_name, path=column.path)
            reason = text_of(column.settings, "description")
            yield Ask(term, None if reason in descriptions else reason, entry, None, written, brings=tuple(brought))


def _is_built_in(measure: m.Measure) -> bool:
    return not isinstance(measure, m.Query | m.NotRun | m.ColumnType)


def _unread_requests(contract: Contract, proposed: Contract, asks: Sequence[Ask]) -> Iterator[Ask]:
    written = [(rule.path, ask) for ask in asks for rule in (ask.as_written, *ask.brings) if rule]
    refused = {path for path, ask in written if ask.problem}
    for each in unread_parts(contract, proposed.document, {path for path, _ in written}, refused):
        problem = f"Line {each.line} of the proposal is not understood. {each.message}"
        yield Ask(Rule("", m.Broken(f"line {each.line}", problem)), problem=problem)


def _rules(contract: Contract, proposed: Contract) -> Iterator[Rule]:
    """A service level may name a table that only the contract describes."""
    default = {"slaDefaultElement": contract.settings.get("slaDefaultElement")}
    unread = {r.path for r in proposed.rules if r.spelling is Spelling.SLA and isinstance(r.measure, m.Broken)}
    yield from (rule for rule in proposed.rules if rule.path not in unread)
    if unread:
        borrowed = replace(proposed, settings=default | proposed.settings, tables=contract.tables, rules=())
        yield from (rule for rule in service_level_rules(borrowed) if rule.path in unread)


def _translate(
    contract: Contract, table: Table | None, rule: Rule, names: dict[m.Field, m.Field], known: set[m.Measure]
) -> tuple[Rule, str | None]:
    """Returns the rule with the contract's names, and the reason if it cannot be negotiated."""
    if rule.table and table is None:
        hint = did_you_mean(rule.table, (each.name for each in contract.tables))
        return rule, f"The contract has no table `{rule.table}`.{hint}"
    if table:
        unlisted = {
            f: c.field for f in rule.subject if f not in names and not f.steps and (c := table.column(f.column))
        }
        rule = moved(rule, table.physical_name, {**{f: names[f] for f in rule.subject if f in names}, **unlisted})
        if missing := next((each for each in rule.subject if each not in table.fields), None):
            hint = did_you_mean(str(missing), map(str, table.fields))
            return rule, f"The contract has no column `{missing}` in `{table.name}`.{hint}"
        rule = replace(rule, measure=_in_context(contract, table, rule.measure))
    measure = rule.measure
    if measure in known:
        return rule, None
    if isinstance(measure, m.Broken):
        return rule, measure.reason
    if isinstance(measure, m.Unchecked) and rule.spelling not in (Spelling.QUALITY, Spelling.SLA):
        return rule, "This option is not negotiated here. Change it in the contract's YAML."
    if isinstance(measure, m.Query):
        with suppress(StudioError):  # a variable with no default stays, and is refused below
            rule = replace(rule, measure=replace(measure, sql=resolve_variables(measure.sql, {})))
    if has_variables(repr(rule.measure)):
        return rule, "This term uses a variable, and a proposal may not read the environment."
    return as_the_form_writes(rule, contract) or rule, None


def as_the_form_writes(rule: Rule, contract: Contract) -> Rule | None:
    """For a built-in rule with a window or groups. Such SQL is all our own, so nobody need read it before it runs."""
    scope, plain, table = scope_of(rule), unscoped(rule, contract), contract.table(rule.table)
    names = (*scope.each, *([scope.window.column] if scope.window else []))
    if not scope or scope.where or isinstance(plain.measure, m.Query) or not (table and all(map(table.column, names))):
        return None
    if scope.window and not scope.window.includes_start:
        return None
    with suppress(EditRefused):
        return with_scope(plain, replace(scope, window=scope.window and replace(scope.window, sql=None)), contract)
    return None


def _in_context(contract: Contract, table: Table, measure: m.Measure) -> m.Measure:
    """Zones, types and the SQL dialect are the contract's, whatever the proposal says or leaves out."""
    match measure:
        case m.Bound() | m.ServiceLevel():
            return replace(measure, timezone=table.fields[measure.field].timezone)
        case m.Format():
            return replace(measure, logical_type=table.fields[measure.field].logical_type or measure.logical_type)
        case m.Query():
            return replace(measure, dialect=contract.dialect)
        case m.Orphans(_, name, columns, None, None) if parent := contract.table(name):
            physical = tuple(found.physical_name if (found := parent.column(each)) else each for each in columns)
            return replace(measure, parent=parent.physical_name, parent_columns=physical)
    return measure


def _other_type(contract: Contract, column: Column, proposed: Contract, written: Rule) -> str | None:
    settings = proposed.document.get(written.path)
    stated = {key: settings[key] for key in _TYPE_KEYS if key in settings and key in column.settings}
    changes = list(type_changes(contract, column, contract, replace(column, settings=column.settings | stated)))
    return (
        f"It asks for the {changes[0][2]}. A type is not negotiated here: change it in the YAML." if changes else None
    )
