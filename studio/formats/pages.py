"""Exports a contract as a Markdown or HTML page for its consumers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from studio.contract import Contract, Rule, Table, labels
from studio.contract import measures as m
from studio.contract.mappings import entries_of, mapping_of, text_of
from studio.contract.write.placement import plain_name
from studio.formats import markup
from studio.formats.account import Account
from studio.formats.exports.targets import Exported, ExportSettings
from studio.formats.rule_sentences import rule_sentence
from studio.verification import Options, Outcome, Report, Result
from studio.verification.run import judge_all, measure

Cell = str | Outcome


@dataclass(frozen=True)
class _Heading:
    level: int
    text: str


@dataclass(frozen=True)
class _Table:
    titles: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    @property
    def filled(self) -> "_Table":
        """The same table without its empty columns."""
        kept = [index for index in range(len(self.titles)) if any(row[index] for row in self.rows)]
        return _Table([self.titles[i] for i in kept], [[row[i] for i in kept] for row in self.rows])


Block = _Heading | _Table | str


def markdown_page(contract: Contract, settings: ExportSettings) -> Exported:
    def render(block: Block) -> str:
        if isinstance(block, _Table):
            rows = [[cell.label if isinstance(cell, Outcome) else cell for cell in row] for row in block.rows]
            return markup.markdown_table(block.titles, rows)
        if isinstance(block, _Heading):
            return f"{'#' * block.level} {markup.markdown(block.text)}"
        return markup.markdown(block)

    return _exported(contract, "md", "\n\n".join(map(render, _page(contract, settings))) + "\n")


def html_page(contract: Contract, settings: ExportSettings) -> Exported:
    def cell(value: Cell) -> object:
        return markup.tag("span", value.label, css=value.value) if isinstance(value, Outcome) else value

    def render(block: Block) -> markup.Html:
        if isinstance(block, _Table):
            return markup.html_table(block.titles, [list(map(cell, row)) for row in block.rows])
        return markup.tag(f"h{block.level}", block.text) if isinstance(block, _Heading) else markup.tag("p", block)

    return _exported(contract, "html", markup.html_page(contract.name, *map(render, _page(contract, settings))))


def _exported(contract: Contract, suffix: str, text: str) -> Exported:
    account = Account(contract)
    account.add_all_rules()
    return Exported({f"{plain_name(contract.name)}.{suffix}": text}, account.entries)


def _page(contract: Contract, settings: ExportSettings) -> list[Block]:
    """Returns the blocks of the page, less empty tables and their headings."""
    blocks = [block.filled if isinstance(block, _Table) else block for block in _blocks(contract, settings) if block]
    empty = {index for index, block in enumerate(blocks) if isinstance(block, _Table) and not block.titles}
    empty |= {index - 1 for index in empty if isinstance(blocks[index - 1], _Heading)}
    return [block for index, block in enumerate(blocks) if index not in empty or index == 0]


def _blocks(contract: Contract, settings: ExportSettings) -> Iterator[Block]:
    data, report = contract.settings, _todays_report(contract, settings)
    results = {id(result.rule): result for result in report.results} if report is not None else {}
    rules: dict[str, list[Rule]] = defaultdict(list)
    for rule in contract.rules:
        rules["" if rule.path[:1] == ("slaProperties",) else rule.table].append(rule)
    yield _Heading(1, contract.name)
    facts = [f"{key.capitalize()}: {text}" for key in ("version", "status", "domain") if (text := text_of(data, key))]
    yield " · ".join(facts + ([f"Owner: {contract.owner}"] if contract.owner else []))
    about = mapping_of(data, "description")
    yield from _paragraphs(text_of(about, "purpose") or text_of(data, "description"))
    for key, title in (("usage", "Use"), ("limitations", "Limits")):
        yield from _paragraphs((text := text_of(about, key)) and f"{title}: {text}")
    if report is not None:
        yield f"Checked on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC: {report.summary}"
    shapes = [result for result in results.values() if isinstance(result.rule.measure, m.TableShape)]
    for table in contract.tables:
        shape = [result for result in shapes if result.table == table.physical_name]
        yield from _table_blocks(table, rules[table.physical_name], results, shape)
    yield _Heading(2, "Service levels")
    yield _promises(rules[""], results, "Applies to", whole_name=True)
    yield from _section("Team", contract.members, Name="name", User="username", Role="role")
    support = [entry for _, entry in entries_of(data, "support")]
    yield from _section("Support", support, Channel="channel", Tool="tool", Address="url", About="description")
    roles = [entry for _, entry in entries_of(data, "roles")]
    yield from _section(
        "Access", roles, Role="role", Access="access", Approver="firstLevelApprovers", About="description"
    )
    yield from _section(
        "Where it is",
        contract.servers,
        Server="server",
        Kind="type",
        Environment="environment",
        Database="database",
        Schema="schema",
    )


def _table_blocks(table: Table, rules: list[Rule], results: dict[int, Result], shape: list[Result]) -> Iterator[Block]:
    yield _Heading(2, table.physical_name)
    yield from _paragraphs(text_of(table.settings, "description"))
    yield from (f"{result.outcome.label}: {result.message}" for result in shape)
    types = {rule.measure.reads[0]: results.get(id(rule)) for rule in rules if isinstance(rule.measure, m.ColumnType)}
    rows: list[list[Cell]] = []
    for field, column in table.fields.items():
        wrong = seen if (seen := types.get(field)) and seen.outcome in (Outcome.FAIL, Outcome.ERROR) else None
        about = [text_of(column.settings, key) or "" for key in ("classification", "description")]
        rows.append([str(field), column.physical_type or column.logical_type or "", *about, *_result_cells(wrong)])
    yield _Heading(3, "Columns")
    yield _Table(["Column", "Type", "Classification", "Description", "Today", "Seen"], rows)
    yield _Heading(3, "Promises")
    yield _promises([rule for rule in rules if not isinstance(rule.measure, m.ColumnType)], results, "Column")


def _promises(rules: list[Rule], results: dict[int, Result], title: str, whole_name: bool = False) -> _Table:
    rows: list[list[Cell]] = []
    for rule in rules:
        subject = (labels.subject(rule) if rule.table else "") if whole_name else rule.column or "(the table)"
        rows.append([subject, rule_sentence(rule), *_result_cells(results.get(id(rule)))])
    return _Table([title, "Promise", "Today", "Seen"], rows)


def _result_cells(result: Result | None) -> list[Cell]:
    return [result.outcome, result.message] if result else ["", ""]


def _section(title: str, entries: list[dict[str, Any]], **keys: str) -> Iterator[Block]:
    yield _Heading(2, title)
    yield _Table(list(keys), [[text_of(entry, key) or "" for key in keys.values()] for entry in entries])


def _paragraphs(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").replace("\r\n", "\n").split("\n\n")]


def _todays_report(contract: Contract, settings: ExportSettings) -> Report | None:
    if settings.source is None:
        return None
    options = Options(settings.schema, variables=settings.variables)
    measured = measure(contract, contract.rules, settings.source, options, settings.job)
    return Report(tuple(judge_all(contract, contract.rules, measured)))
