"""Keeping or dropping a group of rules, by confidence, source, kind or column."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from studio.contract import Rule, Spelling
from studio.contract import measures as m
from studio.contract.wording import count
from studio.drafts.suggestion import suggestion_topic
from studio.tui.app import StudioApp
from studio.tui.features.rules.bulk_edits import drop_many, keep_many
from studio.tui.widgets.dialog import Choice, Picker
from studio.workspace import RuleRow

_KINDS = {
    "nulls": "nulls",
    "missing": "nulls",
    "duplicates": "uniqueness",
    "invalid": "lists and patterns",
    "format": "formats",
    "size": "lengths",
    "bound": "bounds",
    "relationship": "relationships",
    "rowCount": "row count",
    "sql": "SQL",
}
_WAYS = {"confidence": "of {} confidence", "source": "from the {}", "kind": "of the kind {}", "column": "on column {}"}
_FIRST = ("low", "medium", "high")


class RuleGroup(NamedTuple):
    keep: bool
    rules: list[Rule]


def _choices(rows: Sequence[RuleRow]) -> Iterator[Choice[RuleGroup]]:
    groups: dict[tuple[str, str], list[RuleRow]] = defaultdict(list)
    for row in rows:
        if row.rule.spelling is not Spelling.DECLARATION and not isinstance(row.rule.measure, m.ColumnType):
            for group in _groups_of(row):
                groups[group].append(row)
    in_order = sorted(groups, key=lambda g: ([*_WAYS].index(g[0]), _FIRST.index(g[1]) if g[0] == "confidence" else 0))
    decided = {
        suggestion_topic(row.rule) for row in rows if row.checked and row.suggestion and not row.suggestion.checked
    }
    for way, name in in_order:
        members = groups[way, name]
        # Of a strict rule and its tolerance, only the first is kept.
        offered = {
            suggestion_topic(row.rule): row.rule
            for row in reversed(members)
            if not row.checked and suggestion_topic(row.rule) not in decided
        }
        kept = [row.rule for row in members if row.checked]
        for keep, rules in ((False, kept), (True, list(reversed(offered.values())))):
            if rules:
                title = f"{'Keep' if keep else 'Drop'} the {count(len(rules), 'rule')} {_WAYS[way].format(name)}"
                yield Choice(RuleGroup(keep, rules), title)


def _groups_of(row: RuleRow) -> Iterator[tuple[str, str]]:
    if suggestion := row.suggestion:
        yield "confidence", suggestion.confidence
        yield "source", suggestion.source.replace("relation", "relations")
    yield "kind", _KINDS.get(row.rule.measure.kind, row.rule.measure.kind)
    yield from (("column", name) for name in dict.fromkeys(field.column for field in row.rule.subject))


def keep_or_drop(app: StudioApp) -> None:
    def chosen(group: RuleGroup) -> None:
        edit = keep_many if group.keep else drop_many
        edit(app, group.rules)

    _ = app.selection.need_contract().editable  # raises while the YAML is broken
    app.ask(
        Picker(f"Keep or drop rules of {app.selection.table or ''}", list(_choices(app.selection.all_rows))), chosen
    )
