"""The gate: verifying every table that a table depends on, before it is built."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from studio.contract import Contract, Rule, Table, labels, wording
from studio.contract import measures as m
from studio.contract.wording import did_you_mean
from studio.errors import StudioError
from studio.verification.results import SIGNS, Outcome, Report, Result, VerificationFailed, worst


@dataclass(frozen=True, eq=False)
class Dependency:
    """A line of the dependency tree. `contract` is None for a table that has none."""

    name: str
    contract: Contract | None
    needs: list[Dependency] = field(default_factory=list)
    repeated: bool = False  # it stands elsewhere in the tree too, where its own needs are listed

    def walk(self) -> Iterator[tuple[str, Dependency]]:
        """Each line, after the branches that lead to it."""
        stack = [("", "", self)]
        while stack:
            branch, indent, node = stack.pop()
            yield branch, node
            for index, child in reversed(list(enumerate(node.needs))):
                last = index == len(node.needs) - 1
                stack.append((indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  "), child))

    @property
    def upstream(self) -> list[Dependency]:
        return [node for _, node in self.walk() if node is not self and not node.repeated]

    def rules_to_verify(self) -> list[tuple[Contract, list[Rule]]]:
        tables: dict[int, tuple[Contract, set[str]]] = {}
        for node in self.upstream:
            if node.contract:
                tables.setdefault(id(node.contract), (node.contract, {""}))[1].add(node.name)
        return [(c, [rule for rule in c.rules if rule.table in names]) for c, names in tables.values()]

    def relies_on(self, contracts: Sequence[Contract]) -> list[Contract]:
        """The contracts in which a mistake could hide a dependency or a rule, and so open the gate."""
        holders = {id(node.contract) for _, node in self.walk()}
        sought = any(node.contract is None for node in self.upstream)
        return [each for each in contracts if id(each) in holders or (sought and not each.tables)]


class State(NamedTuple):
    outcome: Outcome | None
    text: str


@dataclass(frozen=True, repr=False)
class Gate:
    tree: Dependency
    report: Report  # of the upstream tables

    def __repr__(self) -> str:
        return f"<Gate {self.verdict}>"

    def __bool__(self) -> bool:
        return self.ok

    @property
    def without_contract(self) -> list[str]:
        return [node.name for node in self.tree.upstream if node.contract is None]

    @property
    def failures(self) -> list[Result]:
        return self.report.failures

    @property
    def errors(self) -> list[Result]:
        return self.report.errors

    @property
    def checked_nothing(self) -> bool:
        return self.report.checked_nothing

    @property
    def exit_status(self) -> int:
        if self.report.strict and not self.tree.upstream:
            return 2
        judged = self.report.invalid or any(node.contract for node in self.tree.upstream)
        return max(self.report.exit_status if judged else 0, int(self.report.strict and bool(self.without_contract)))

    @property
    def ok(self) -> bool:
        return self.exit_status == 0

    def assert_ok(self) -> None:
        if not self.ok:
            raise VerificationFailed(self)

    def results_of(self, node: Dependency) -> list[Result]:
        return [r for r in self.report.results if r.contract is node.contract and r.rule.table in (node.name, "")]

    def state(self, node: Dependency) -> State:
        if node is self.tree:
            if self.ok and self.checked_nothing:
                return State(Outcome.WARN, "▲ open, but nothing was checked")
            return State(Outcome.PASS, "✓ open: it may be built") if self.ok else State(Outcome.FAIL, "✗ blocked")
        if node.repeated:
            return State(None, "↻ listed above")
        if node.contract is None:
            return State(Outcome.WARN, "▲ no contract, so nothing was checked")
        report = Report(tuple(self.results_of(node)))
        outcome = Outcome.WARN if report.checked_nothing else worst(result.outcome for result in report.results)
        owner = f" Owner: {node.contract.owner}." if node.contract.owner else ""
        return State(outcome, f"{SIGNS[outcome]} {report.summary}{owner}")

    @property
    def verdict(self) -> str:
        return " ".join(filter(None, [self._decision(), self.report.run.caution if self.report.run else ""]))

    def _decision(self) -> str:
        name, unchecked = self.tree.name, ", ".join(self.without_contract)
        if not self.tree.upstream and not self.report.invalid:
            state = "open, but" if self.ok else "blocked, since"
            return f"{name} is {state} nothing was checked: its contract names no table that it depends on."
        if self.ok:
            return " ".join([f"{name} is open.", *self._gaps()])
        blockers = (
            self.failures + self.errors + (self.report.warnings + self.report.not_run if self.report.strict else [])
        )
        if not blockers and self.report.invalid:
            files = ", ".join(dict.fromkeys(str(problem.file or "its contract") for problem in self.report.problems))
            return f"{name} is blocked until the errors in {files} are mended."
        if not blockers:
            reason = (
                f"there is no contract for {unchecked}."
                if self.exit_status == 1
                else replace(self.report, run=None).summary
            )
            return f"{name} is blocked: {reason}"
        owners = ", ".join(dict.fromkeys(result.owner for result in blockers if result.owner))
        tables = ", ".join(dict.fromkeys(result.table or result.contract.name for result in blockers))
        return f"{name} is blocked by {tables}." + (f" Tell {owners}." if owners else "")

    def _gaps(self) -> Iterator[str]:
        """What an open gate does not vouch for."""
        if self.without_contract:
            yield f"Not checked, for want of a contract: {', '.join(self.without_contract)}."
        checked = {
            (id(r.contract), r.table)
            for r in self.report.results
            if r.outcome is not Outcome.SKIPPED and r.kind != "schema"
        }
        if bare := [n.name for n in self.tree.upstream if n.contract and (id(n.contract), n.name) not in checked]:
            yield f"Not checked, for want of a rule that runs: {', '.join(bare)}."
        if self.report.not_run:
            yield f"{wording.count(len(self.report.not_run), 'rule')} cannot run here."

    def to_json(self) -> dict[str, Any]:
        gate = {"table": self.tree.name, "open": self.ok, "without_contract": self.without_contract}
        warns = self.report.warnings or self.checked_nothing
        outcome = {2: "error", 1: "fail"}.get(self.exit_status) or ("warn" if warns else "pass")
        return {**gate, **self.report.to_json(), "outcome": outcome}

    def __str__(self) -> str:
        lines = [(branch + node.name, self.state(node).text) for branch, node in self.tree.walk()]
        width = max(len(name) for name, _ in lines)
        tree = "\n".join(f"{name:<{width}}  {state}" for name, state in lines)
        notable = "\n".join(
            f"{result.outcome.label}  {labels.subject(result.rule)}  {result.id}: {result.message}"
            for result in self.errors + self.failures + self.report.warnings + self.report.not_run
        )
        problems, facts = "\n".join(map(str, self.report.problems)), "\n".join(self.report.facts)
        return "\n\n".join(filter(None, [tree, problems, notable, facts, self.verdict]))


def dependency_tree(name: str, contracts: Sequence[Contract]) -> Dependency:
    schema, _, bare = name.rpartition(".")
    found = _tables_named(name, contracts) or _in_schema(schema, _tables_named(bare, contracts))
    if not found:
        names = [table.name for contract in contracts for table in contract.tables]
        raise StudioError(f"No contract here has a table `{name}`.{did_you_mean(name, names)}")
    if len(found) > 1:
        files = ", ".join(str(contract.document.path or contract.name) for contract, _ in found)
        raise StudioError(f"Several contracts have a table `{name}`: {files}. Name the files that are meant.")
    return tree_of(found[0][0], found[0][1].physical_name, contracts)


def tree_of(own: Contract, table: str, contracts: Sequence[Contract]) -> Dependency:
    """Breadth first, so that a table's needs are listed where it is nearest to the root, and cycles end."""
    root = Dependency(table, own)
    seen, queue = {(id(root.contract), root.name)}, [root]
    for node in queue:
        for contract, parent in _parents(node, contracts):
            if contract is not node.contract or parent != node.name:
                need = Dependency(parent, contract, repeated=(id(contract), parent) in seen)
                node.needs.append(need)
                seen.add((id(contract), parent))
                queue += [] if need.repeated else [need]
    return root


def _tables_named(name: str, contracts: Sequence[Contract]) -> list[tuple[Contract, Table]]:
    return [(contract, table) for contract in contracts if (table := contract.table(name))]


def _schemas(contract: Contract) -> set[str]:
    return {str(server.get("schema") or server.get("dataset") or "").casefold() for server in contract.servers} - {""}


def _in_schema(schema: str, tables: list[tuple[Contract, Table]]) -> list[tuple[Contract, Table]]:
    """Those whose servers name the schema, else all: the word before a dot may also be a database or a product."""
    return [(contract, table) for contract, table in tables if schema.casefold() in _schemas(contract)] or tables


def _parents(node: Dependency, contracts: Sequence[Contract]) -> list[tuple[Contract | None, str]]:
    own = node.contract
    table = own.table(node.name) if own else None
    if own is None or table is None:
        return []
    parents: dict[tuple[int, str], tuple[Contract | None, str]] = {}
    for readings, file in _mentions(own, table):
        in_file = [c for c in contracts if c.document.path and c.document.path.name == file]
        candidates = (_meant(*reading, own, table, in_file, contracts) for reading in readings)
        found: list[tuple[Contract | None, str]] = [(c, t.physical_name) for c, t in next(filter(None, candidates), [])]
        unknown = ".".join(filter(None, readings[0]))
        parents |= {(id(contract), name): (contract, name) for contract, name in found or [(None, unknown)]}
    return list(parents.values())


def _meant(
    schema: str, name: str, own: Contract, child: Table, in_file: list[Contract], contracts: Sequence[Contract]
) -> list[tuple[Contract, Table]]:
    if in_file and (found := _tables_named(name, in_file)):
        return found
    # The app passes the contract being edited apart from the others.
    found = _in_schema(schema, _tables_named(name, [own, *(each for each in contracts if each is not own)]))
    if schema and schema.casefold() not in _schemas(own):
        # `orders` is not built from itself when it is built from `raw.orders`.
        found = [(contract, table) for contract, table in found if table is not child]
    return [each for each in found if each[0] is own] or found


def _mentions(contract: Contract, table: Table) -> Iterator[tuple[list[tuple[str, str]], str | None]]:
    """The schemas and names that each upstream table may go by, and the contract file that is said to hold it."""
    for rule in contract.rules:
        if rule.table == table.physical_name and isinstance(rule.measure, m.Orphans):
            file = rule.measure.parent_file
            schema = rule.measure.parent_schema if _schemas(contract) else None
            yield [(schema or "", rule.measure.parent)], file and file.rpartition("/")[2]
    for column in table.fields.values():
        sources = column.settings.get("transformSourceObjects")
        for source in map(str, sources if isinstance(sources, list) else []):
            # The standard does not say whether it is `table`, `schema.table` or `table.column`.
            steps = source.split(".")
            yield [("", source), *reversed(list(zip(["", *steps], steps, strict=False)))], None
