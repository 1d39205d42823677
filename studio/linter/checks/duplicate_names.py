from collections.abc import Iterable, Iterator
from typing import Any

from studio.contract import Column, Contract, Table
from studio.contract.mappings import entries_of, text_of
from studio.document import KeyPath
from studio.linter.message_words import shown
from studio.linter.problem import Problem


def names_used_twice(contract: Contract) -> Iterator[Problem]:
    yield from _repeated_elements(contract, "table", contract.tables)
    for table in contract.tables:
        yield from _repeated_elements(contract, "column", table.columns)
        for column in table.fields.values():
            if len(column.children) > 1:
                named = [child for child in column.children if child.path[-1] != "items"]
                yield from _repeated_elements(contract, "column", named)
        places = [((*c.path, "primaryKeyPosition"), c.settings.get("primaryKeyPosition")) for c in table.primary_key]
        stated = [(path, str(place)) for path, place in places if isinstance(place, int) and place > 0]
        yield from _repeats(contract, "key position", stated)
    for key in ("server", "id"):
        servers = [(("servers", i, key), text_of(each, key)) for i, each in entries_of(contract.settings, "servers")]
        yield from _repeats(contract, "server" if key == "server" else "server id", servers)


def rule_ids_used_twice(contract: Contract) -> Iterator[Problem]:
    """Results and filters go by id. Two tables may share one, since their results name the table too."""
    by_table: dict[KeyPath, dict[KeyPath, str]] = {}
    for rule in contract.rules:
        if rule.id:
            by_table.setdefault(rule.path[: 2 if rule.path[0] == "schema" else 1], {})[(*rule.path, "id")] = rule.id
    for ids in by_table.values():
        if len(set(ids.values())) < len(ids):
            in_order = sorted(ids.items(), key=lambda each: contract.document.position(each[0]))
            yield from _repeats(contract, "rule id", in_order)


def _repeated_elements(contract: Contract, what: str, elements: Iterable[Table | Column]) -> Iterator[Problem]:
    """One problem for each element, though a pasted copy repeats its name, its physical name and its id."""
    seen: dict[tuple[str, Any], KeyPath] = {}
    for element in elements:
        names = {"name": element.name, "physicalName": element.physical_name, "id": text_of(element.settings, "id")}
        firsts = {key: seen.setdefault((key, name), element.path) for key, name in names.items() if name}
        if key := next((key for key, first in firsts.items() if first != element.path), None):
            kind = f"{what} id" if key == "id" else what
            yield _repeat(contract, kind, str(names[key]), (*element.path, key), firsts[key])


def _repeats(contract: Contract, what: str, names: Iterable[tuple[KeyPath, str | None]]) -> Iterator[Problem]:
    seen: dict[str, KeyPath] = {}
    for path, name in names:
        if name and seen.setdefault(name, path) != path:
            yield _repeat(contract, what, name, path, seen[name])


def _repeat(contract: Contract, what: str, name: str, path: KeyPath, first: KeyPath) -> Problem:
    message = f"The {what} {shown(name)} is already on line {contract.document.position(first).line}."
    return Problem.at(contract.document, path, "duplicate", message)
