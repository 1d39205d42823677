"""Merges what the contract says of one table into its entry in a dbt properties file.

The entry's `meta` lists digests of what the export wrote, so that a later export removes what the contract has
dropped and nothing that someone else added.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from studio.contract import Rule
from studio.contract import measures as m
from studio.contract.mappings import mapping_of, text_of
from studio.contract.types.type_names import parse_type
from studio.diff.rule_changes import label as rule_label
from studio.diff.rule_pairs import group_by
from studio.diff.strictness import covers
from studio.document import KeyPath
from studio.document.values import value_at
from studio.formats.account import NotConvertible
from studio.formats.dbt import jinja
from studio.formats.dbt.data_tests import DataTest
from studio.formats.dbt.importer import RECORD_KEY, TEST_KEYS
from studio.formats.dbt.rule_tests import WantedTest
from studio.formats.imports.check_rules import column_name
from studio.formats.rule_notes import FORMAT, digest

_FRESHNESS = ("loaded_at_field", "freshness")
_STAYS = "The contract does not have it. It stays in the file."
_REMOVED = "Removed: an earlier export wrote it, and the contract no longer has it."


@dataclass
class WantedTable:
    """The entry that the contract calls for. Columns are keyed by their names in the contract."""

    physical: str
    entry: dict[str, Any]
    config: dict[str, Any]
    columns: dict[str, dict[str, Any]]
    owner: str | None
    constraints: list[tuple[str | None, dict[str, Any]]] = field(default_factory=list)
    tests: list[WantedTest] = field(default_factory=list)


@dataclass
class EntryMerge:
    """Merges `wanted` into the `old` entry. `old_rules` holds the rules of each existing test, by its path."""

    wanted: WantedTable
    old: dict[str, Any] = field(default_factory=dict)
    old_rules: dict[KeyPath, list[Rule]] = field(default_factory=dict)
    inherited: dict[str, Any] = field(default_factory=dict)  # its settings, with those of its source
    wrote: list[str] = field(default_factory=list)
    # The path, name and fate of each thing in the file that the contract lacks or says differently.
    notes: list[tuple[KeyPath, str, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        meta = mapping_of(self.old, "meta") | mapping_of(mapping_of(self.old, "config"), "meta")
        self.wrote_before = set((text_of(mapping_of(meta, RECORD_KEY), "wrote") or "").split())
        self.tests = group_by(self.wanted.tests, lambda test: test.column)
        self.constraints = group_by(self.wanted.constraints, lambda pair: pair[0])
        # A hand-written test that means the same as a rule is kept in place of the rule's own test.
        self.covered = {
            _key(rule): path
            for path, rules in self.old_rules.items()
            if path[-2:-1] and path[-2] in TEST_KEYS and _read(value_at(self.old, path, None)).note is None
            for rule in rules
        }
        self.kept_for_rules = {
            self.covered[key] for t in self.wanted.tests if t.rule and (key := _key(t.rule)) in self.covered
        }

    def entry(self) -> dict[str, Any]:
        wanted, entry = self.wanted, _updated(self.old, self.wanted.entry)
        if not self.old:
            entry["config"] = {}
        self._checks(entry, None, "", ())
        if columns := self._columns():
            entry["columns"] = columns
        if "freshness" in wanted.config:
            self._note_freshness()
            self.wrote.append(_digest(None, "freshness"))
        elif _digest(None, "freshness") in self.wrote_before:
            self.notes.append(((), "freshness", _REMOVED))
            entry = _without(entry, _FRESHNESS) | {"config": _without(mapping_of(entry, "config"), _FRESHNESS)}
        record = {"format": FORMAT, "wrote": " ".join(sorted(set(self.wrote)))}
        meta = {**({"owner": wanted.owner} if wanted.owner else {}), RECORD_KEY: record}
        return _configured(entry, wanted.config | {"meta": meta})

    def _note_freshness(self) -> None:
        own, new = self.old | mapping_of(self.old, "config"), self.wanted.config
        if all(own.get(key) == new[key] for key in _FRESHNESS) or not mapping_of(self.inherited, "freshness"):
            return
        before, after = _freshness_words(self.inherited), _freshness_words(new)
        if not set(before) <= set(after):
            reason = f"Replaced by the contract's: {', '.join(after)}."
            self.notes.append(((), f"freshness ({', '.join(before)})", reason))

    def _columns(self) -> list[Any]:
        by_name = {column["name"].casefold(): name for name, column in self.wanted.columns.items()}
        merged, stated = [], self.old.get("columns")
        for index, old in enumerate(stated if isinstance(stated, list) else []):
            written = text_of(old, "name") if isinstance(old, dict) else None
            label = written and (written if written.casefold() in by_name else column_name(written))
            if not label:
                merged.append(old)
            elif (name := by_name.pop(label.casefold(), None)) is not None:
                merged.append(self._column(name, old, ("columns", index)))
            else:
                column = dict(old)
                self._checks(column, label, label, ("columns", index))
                if _digest(label, "column") not in self.wrote_before or column.keys() & {"constraints", *TEST_KEYS}:
                    merged.append(column)
                    self.notes.append((("columns", index), f"column {label}", _STAYS))
        return merged + [self._column(name, {}, ()) for name in by_name.values()]

    def _column(self, name: str, old: dict[str, Any], path: KeyPath) -> dict[str, Any]:
        wanted = _without(self.wanted.columns[name], ("config", "guessed"))
        label, stated = wanted["name"], text_of(old, "data_type")
        same = stated and "data_type" in wanted and parse_type(stated) == parse_type(wanted["data_type"])
        if same or (stated and "guessed" in self.wanted.columns[name] and _alike(stated, wanted.get("data_type"))):
            wanted.pop("data_type", None)
        elif stated and "data_type" in wanted:
            reason = f"Replaced by the contract's: {wanted['data_type']}."
            self.notes.append(((*path, "data_type"), f"{label}: data_type {stated}", reason))
        if old and old["name"] != label:
            wanted.pop("quote", None)
        column = _configured(_updated(old, wanted), self.wanted.columns[name].get("config", {}))
        self._checks(column, name, label, path)
        self.wrote.append(_digest(label, "column"))
        return column

    def _checks(self, holder: dict[str, Any], column: str | None, label: str, path: KeyPath) -> None:
        tests_key = next((key for key in TEST_KEYS if key in holder), TEST_KEYS[0])
        merged = {
            "constraints": self._constraints(_items(holder, "constraints"), column, label, (*path, "constraints")),
            tests_key: self._tests(_items(holder, tests_key), column, label, (*path, tests_key)),
        }
        for key, items in merged.items():
            if items:
                holder[key] = items
            elif holder.get(key):
                del holder[key]

    def _constraints(self, old: list[Any], column: str | None, label: str, path: KeyPath) -> list[Any]:
        def digest_of(constraint: Any) -> str:
            stated = constraint if isinstance(constraint, dict) else {}
            return _digest(label, [stated.get("type"), stated.get("columns"), stated.get("expression")])

        wanted = {digest_of(constraint): constraint for _, constraint in self.constraints[column]}
        has_key = any(each["type"] == "primary_key" for _, each in self.wanted.constraints)
        kept = []
        for index, constraint in enumerate(old):
            second_key = has_key and isinstance(constraint, dict) and constraint.get("type") == "primary_key"
            if digest_of(constraint) in wanted or not (digest_of(constraint) in self.wrote_before or second_key):
                kept.append(constraint)
            else:
                reason = "Replaced by the contract's primary key." if second_key else _REMOVED
                self.notes.append(((*path, index), _named(label, f"{constraint.get('type')} constraint"), reason))
        self.wrote += wanted
        return kept + [constraint for key, constraint in wanted.items() if key not in map(digest_of, kept)]

    def _tests(self, old: list[Any], column: str | None, label: str, path: KeyPath) -> list[Any]:
        def digest_of(test: DataTest) -> str:
            severity = str(test.config.get("severity", "error")).lower()
            return _digest(label, [test.meaning, severity, test.config.get("enabled", True), test.name])

        wanted = {digest_of(each.test): each for each in self.tests[column]}
        there = {digest_of(_read(written)) for written in old}
        missing = {
            key: each.test
            for key, each in wanted.items()
            if key not in there and not (each.rule and _key(each.rule) in self.covered)
        }
        self.wrote += [key for key in wanted if (key in there or key in missing) and wanted[key].test.note is None]
        merged = []
        for index, written in enumerate(old):
            test = _read(written)
            successor = next((key for key, new in missing.items() if _replaces(new, test)), None)
            if digest_of(test) in wanted and test.note == wanted[digest_of(test)].test.note:
                merged.append(written)
            elif digest_of(test) in wanted:
                merged.append(wanted[digest_of(test)].test.written)
            elif (*path, index) in self.kept_for_rules:
                merged.append(written)
                self.wrote += self.wrote_before.intersection([digest_of(test)])
            elif successor:
                new = missing.pop(successor)
                housekeeping = {k: v for k, v in test.config.items() if k in ("tags", "store_failures", "schema")}
                merged.append(replace(new, config=new.config | housekeeping).written)
                self._note_lost((*path, index), label, test, wanted[successor])
            elif test.note is None and digest_of(test) not in self.wrote_before:
                merged.append(written)
                self.notes.append(((*path, index), _named(label, test.kind), _STAYS))
            else:
                self._note_lost((*path, index), label, test, None)
        for key, new in missing.items():
            # dbt would give two unnamed tests of one kind the same name.
            if new.name is None and any(t.kind == new.kind and t.name is None for t in map(_read, merged)):
                new = replace(new, name=f"{new.kind}_{self.wanted.entry['name']}_{key}")
                self.wrote[self.wrote.index(key)] = digest_of(new)
            merged.append(new.written)
        return merged

    def _note_lost(self, path: KeyPath, label: str, old: DataTest, new: WantedTest | None) -> None:
        rules, reason = self.old_rules.get(path, []), _REMOVED
        if new is None:
            # The same rule may now stand elsewhere in the entry, as one with a scope does under its column.
            new = next((each for each in self.wanted.tests if each.rule and _key(each.rule) in map(_key, rules)), None)
        if new:
            looser = new.rule and not all(
                _key(new.rule)[0] == _key(each)[0] or covers(new.rule, each) for each in rules
            )
            words = rule_label(new.rule) if new.rule else new.test.kind
            reason = f"Replaced by the contract's{', which lets through what this did not' if looser else ''}: {words}."
        meaning = f" ({'; '.join(map(rule_label, rules))})" if rules else ""
        self.notes.append((path, _named(label, old.name or old.kind) + meaning, reason))


def _digest(column: str | None, what: Any) -> str:
    return digest([(column or "").casefold(), what])[:6]


def _named(column: str, check: str) -> str:
    return f"{column}: {check}" if column else check


def _freshness_words(config: dict[str, Any]) -> list[str]:
    stated = {key: config.get(key) for key in ("loaded_at_field", "loaded_at_query")} | mapping_of(config, "freshness")
    return [
        f"{key} {value.get('count')} {value.get('period')}" if isinstance(value, dict) else f"{key} {value}"
        for key, value in stated.items()
        if value
    ]


def _replaces(new: DataTest, old: DataTest) -> bool:
    """Whether the old test is an earlier state of the new one."""
    if old.name is not None and old.name == new.name:
        return True
    plain = old.note is None and new.note is None and "where" not in old.config and "column_name" not in old.arguments
    return plain and old.kind == new.kind and old.arguments.get("to") == new.arguments.get("to")


def _alike(stated: str, guessed: str | None) -> bool:
    """Whether to keep the stated type over a guessed one: yes, unless their logical types differ."""
    logical = parse_type(stated).logical
    return guessed is None or jinja.has_jinja(stated) or logical in (None, parse_type(guessed).logical)


def _updated(old: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    """Keeps the spelling of the old name, and a description that comes from a docs block."""
    kept = {"name": old["name"]} if "name" in old else {}
    if "doc(" in str(old.get("description")):
        kept["description"] = old["description"]
    return old | wanted | kept


def _configured(entry: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    """Sets each setting where the entry has it, under `config` or beside it, since dbt refuses both at once."""
    entry = dict(entry)
    for key, value in config.items():
        holder = entry
        if key not in entry:
            holder = entry["config"] = dict(mapping_of(entry, "config"))
        merges = isinstance(value, dict) and key != "freshness"
        holder[key] = mapping_of(holder, key) | value if merges else value
    return entry


def _read(written: Any) -> DataTest:
    try:
        return DataTest.read(written)
    except NotConvertible:
        return DataTest(str(written), {}, {})


def _key(rule: Rule) -> tuple[Rule, bool]:
    """An imported query has no dialect, and its unit is whatever it returns."""
    if isinstance(rule.measure, m.Query):
        rule = replace(rule, measure=replace(rule.measure, dialect=None), unit="")
    return rule, rule.only_warns


def _items(holder: dict[str, Any], key: str) -> list[Any]:
    items = holder.get(key)
    return items if isinstance(items, list) else [] if items is None else [items]


def _without(mapping: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}
