"""Bulk edits on excerpts of a few columns, since a splice takes time in proportion to the whole text."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from studio.contract import Contract, Rule, Spelling, Table
from studio.contract import measures as m
from studio.contract.read.reader import read_tables
from studio.document import Document, KeyPath
from studio.document.layout import EntryLines
from studio.document.parse import BOM
from studio.document.splice import locate
from studio.document.style import column_of
from studio.document.tree import BLOCK
from studio.document.values import changed, same
from studio.errors import EditRefused

_COLUMNS = 20
_INSIDE: KeyPath = ("schema", 0, "properties")


@dataclass(frozen=True)
class Excerpt:
    """Adjacent columns, as a small contract with one table."""

    contract: Contract
    rules: list[Rule]
    path: KeyPath  # of the table's columns, in the whole
    columns: slice
    span: slice  # of their lines, in the whole
    heading: str  # the text above them in the excerpt

    def placed(self, rule: Rule) -> Rule:
        if not rule.path:
            return rule
        return replace(rule, path=(*_INSIDE, int(rule.path[3]) - self.columns.start, *rule.path[4:]))


def split(contract: Contract, rules: Sequence[Rule], tied: Collection[Rule] = ()) -> tuple[list[Excerpt], list[Rule]]:
    """Returns the excerpts, and the rules that must be edited in the whole contract, which include `tied`."""
    document = contract.document
    if document.parsed.has_anchors or "\n" not in document.text:
        return [], list(rules)
    homes = [_column_paths(contract, rule) for rule in rules]
    # The rules of one column are edited in their order, so they all go the same way.
    whole = {
        home
        for rule, own in zip(rules, homes, strict=True)
        if len(own) != 1 or not _stays_in_its_column(rule) or (tied and rule in tied)
        for home in own
    }
    groups: dict[tuple[str, int], list[Rule]] = defaultdict(list)
    for rule, own in zip(rules, homes, strict=True):
        if own and not own & whole:
            groups[rule.table, int(min(own)[3]) // _COLUMNS].append(rule)
    tables = {table.physical_name: table for table in reversed(contract.tables)}
    made = (_excerpt(contract, tables[name], number * _COLUMNS, group) for (name, number), group in groups.items())
    excerpts = [each for each in made if each]
    taken = {id(rule) for each in excerpts for rule in each.rules}
    return excerpts, [rule for rule in rules if id(rule) not in taken]


def join_excerpts(whole: Document, edited: Sequence[tuple[Excerpt, Document]]) -> Document:
    """Splice edited excerpts back in. Raises EditRefused unless the result parses to the intended data."""
    text, pieces, end = whole.parsed.text, [BOM * whole.text.startswith(BOM)], 0
    columns = {path: list(whole.get(path)) for path in {excerpt.path for excerpt, _ in edited}}
    for excerpt, document in sorted(edited, key=lambda each: each[0].span.start):
        pieces += [text[end : excerpt.span.start], document.text.removeprefix(excerpt.heading)]
        columns[excerpt.path][excerpt.columns], end = document.get(_INSIDE), excerpt.span.stop
    result, tables = whole.with_text("".join([*pieces, text[end:]])), list(whole.get(("schema",)) or ())
    for (_, index, key), items in columns.items():
        tables[int(index)] = changed(tables[int(index)], (key,), items)
    if edited and not same(result.data, changed(whole.data, ("schema",), tables)):
        raise EditRefused("These rules cannot be changed together without changing something else. Choose fewer.")
    return result


def _column_paths(contract: Contract, rule: Rule) -> set[KeyPath]:
    """The top-level columns that a rule is about or is written in."""
    table = contract.table(rule.table)
    paths = [table.fields[field].path for field in rule.subject if field in table.fields] if table else []
    return {path[:4] for path in (*paths, rule.path) if path[2:3] == ("properties",)}


def _stays_in_its_column(rule: Rule) -> bool:
    reaches_out = isinstance(rule.measure, m.ServiceLevel | m.Orphans) or rule.spelling is Spelling.PRIMARY_KEY
    return len(rule.subject) == 1 and not reaches_out and (not rule.path or rule.path[2:3] == ("properties",))


def _excerpt(contract: Contract, table: Table, first: int, rules: list[Rule]) -> Excerpt | None:
    """Returns None for columns that would parse differently alone, such as those in flow style."""
    parsed, path = contract.document.parsed, (*table.path, "properties")
    text, listed, owner = parsed.text, locate(parsed, path), locate(parsed, table.path)
    if listed.node.style != BLOCK or owner.parent is None:
        return None
    columns = slice(first, min(first + _COLUMNS, listed.width))
    top, last = EntryLines(text, listed, first), EntryLines(text, listed, columns.stop - 1)
    # The heading keeps the file's indents, which new lines copy.
    dash, keys = column_of(text, owner.parent.head(owner.rank, text)), column_of(text, owner.head(0, text))
    heading = top.newline.join(["schema:", f"{' ' * dash}-".ljust(keys) + "name: t", f"{' ' * keys}properties:", ""])
    document = Document(heading + text[top.top : last.bottom])
    if not same(document.get(_INSIDE), listed.node.value[columns]):
        return None
    alone = replace(read_tables(document.data)[0], name=table.name, physical_name=table.physical_name)
    within = Contract(document, contract.settings, (alone,))
    return Excerpt(within, rules, path, columns, slice(top.top, last.bottom), heading)
