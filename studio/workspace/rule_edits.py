"""Dropping, keeping and changing rules, as pure functions that a worker can run."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from studio.contract import Contract, Rule, Spelling
from studio.contract import measures as m
from studio.contract.write.add_drop import add_rule, drop_rule
from studio.contract.write.change import change_rule
from studio.document import Document
from studio.drafts.descriptions import with_fitting_words
from studio.errors import EditRefused
from studio.workspace.dropped_rules import DroppedEntry, DroppedRule, dropped_entries
from studio.workspace.excerpts import join_excerpts, split

# Called with how many rules are done. It may raise to stop the work.
Progress = Callable[[int], object]
# More rules than this are edited in excerpts.
_FEW = 50


@dataclass(frozen=True)
class RuleEdits:
    title: str
    document: Document
    dropped: tuple[DroppedRule, ...]
    done: int
    refusals: tuple[EditRefused, ...]


def drop_rules(
    contract: Contract, dropped: tuple[DroppedRule, ...], rules: Sequence[Rule], progress: Progress | None = None
) -> RuleEdits:
    earlier: dict[Any, list[DroppedEntry]] = defaultdict(list)
    for entry in (entry for each in dropped for entry in each.entries):
        earlier[entry.holder].append(entry)
    added: list[DroppedRule] = []

    def drop(within: Contract, document: Document, rule: Rule, placed: Rule) -> Document:
        entries, after = dropped_entries(contract, rule, earlier), drop_rule(within, placed, document)
        if after is not document:
            alone = (document.text, after.text) if len(rules) == 1 else None
            added.extend(
                DroppedRule(each, entries, alone) for each in dict.fromkeys([_whole_key(contract, rule), rule])
            )
        return after

    edits = _edit_each("drop", contract, dropped, _last_first(rules), drop, progress)
    return replace(edits, dropped=(*dropped, *reversed(added)))


def keep_rules(
    contract: Contract, dropped: tuple[DroppedRule, ...], rules: Sequence[Rule], progress: Progress | None = None
) -> RuleEdits:
    """Add new rules and suggestions, and bring dropped ones back as they were written."""
    out: dict[Rule, list[DroppedRule]] = defaultdict(list)
    for each in dropped:
        out[each.rule].append(each)
    back: set[int] = set()

    def keep(within: Contract, document: Document, rule: Rule, _: Rule) -> Document:
        same = [each for each in out.get(rule, ()) if each.rule is rule or _same_notes(each.rule, rule)]
        if not same:
            return add_rule(within, rule, document)
        old = next((each for each in same if each.rule is rule), same[-1])
        if id(old.entries or old) not in back:
            document = old.restore(within, document)
            back.add(id(old.entries or old))
        return document

    off_columns = {each.rule for each in dropped if any(entry.holder[1] is None for entry in each.entries)}
    edits = _edit_each("keep", contract, dropped, rules, keep, progress, off_columns)
    return replace(edits, dropped=tuple(each for each in dropped if id(each.entries or each) not in back))


def change_rules(
    contract: Contract,
    dropped: tuple[DroppedRule, ...],
    rules: Sequence[Rule],
    change: Callable[[Rule], Rule],
    progress: Progress | None = None,
) -> RuleEdits:
    def edit(within: Contract, document: Document, _: Rule, placed: Rule) -> Document:
        return change_rule(within, placed, with_fitting_words(placed, change(placed)), document)

    return _edit_each("rule change", contract, dropped, _last_first(rules), edit, progress)


def _edit_each(
    title: str,
    contract: Contract,
    dropped: tuple[DroppedRule, ...],
    rules: Sequence[Rule],
    edit: Callable[[Contract, Document, Rule, Rule], Document],
    progress: Progress | None,
    tied: Collection[Rule] = (),
) -> RuleEdits:
    """`edit` gets the contract or an excerpt of it, its text so far, the rule, and the rule as it is placed there."""
    done, refusals = 0, []

    def edited(within: Contract, document: Document, pairs: Iterable[tuple[Rule, Rule]]) -> Document:
        nonlocal done
        for rule, placed in pairs:
            try:
                document = edit(within, document, rule, placed)
                done += 1
            except EditRefused as refusal:
                refusals.append(refusal)
            if progress:
                progress(done + len(refusals))
        return document

    document, rest = contract.document, rules
    if len(rules) > _FEW:
        excerpts, rest = split(contract, rules, tied)
        texts = [edited(e.contract, e.contract.document, ((r, e.placed(r)) for r in e.rules)) for e in excerpts]
        document = join_excerpts(document, list(zip(excerpts, texts, strict=True)))
    document = edited(contract, document, zip(rest, rest, strict=True))
    return RuleEdits(title, document, dropped, done, tuple(refusals))


def _last_first(rules: Sequence[Rule]) -> list[Rule]:
    """Sort by list index, descending, so that a removal shifts no rule that is still to be edited."""
    return sorted(
        rules, key=lambda rule: [step if isinstance(step, int) else 0 for step in rule.path[-1:]], reverse=True
    )


def _whole_key(contract: Contract, rule: Rule) -> Rule:
    """Dropping a primary key's not-null rule drops the whole key, so return the key's rule."""
    if rule.spelling is not Spelling.PRIMARY_KEY or not isinstance(rule.measure, m.Nulls):
        return rule
    keys = (each for each in contract.rules if each.spelling is Spelling.PRIMARY_KEY and each.table == rule.table)
    return next((each for each in keys if isinstance(each.measure, m.Duplicates)), rule)


def _same_notes(dropped: Rule, wanted: Rule) -> bool:
    return dropped.only_warns == wanted.only_warns and wanted.description in (None, dropped.description)
