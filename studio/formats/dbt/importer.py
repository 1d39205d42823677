"""Imports dbt's YAML, from one file or a whole project, into outlines."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from studio.contract import Rule, Spelling, Threshold
from studio.contract import measures as m
from studio.contract.mappings import is_number, mapping_of
from studio.contract.types.type_names import parse_type
from studio.diff.rule_pairs import moved
from studio.document import Document
from studio.errors import StudioError
from studio.formats.account import Location, NotConvertible
from studio.formats.dbt import jinja
from studio.formats.dbt.data_tests import ProjectContext, failure_levels, rules_of_test
from studio.formats.dbt.known_tests import PERIODS
from studio.formats.dbt.nodes import FRESHNESS_KEYS, DbtGraph, DbtNode, own_config
from studio.formats.dbt.project import Project
from studio.formats.imports.check_rules import CheckSite, column_name, condition, embeddable
from studio.formats.imports.outline import CheckOptions, Disabled, FoundCheck, FoundSchemas, FoundTable, Outline, listed

RECORD_KEY = "contract_export"
TEST_KEYS = ("data_tests", "tests")
_KINDS = {"table": "table", "incremental": "table", "view": "view", "materialized_view": "materialized view"}
_LOADED_AT = re.compile(
    r'(?i)(?:cast\s*\(\s*)?(\w+|"(?:[^"]|"")+"|`[^`]+`)(?:\s*::\s*timestamp\w*|\s+as\s+timestamp\w*\s*\))?'
)
_NOT_OWN = re.compile(r"\.|(dbt_packages|target|venv|node_modules)$")
_MISSPELT = re.compile(r"(?i)(data.?)?tests?|constraints?|columns?")
_REFERENCE = re.compile(r"\b(?:ref|source)\s*\([^()]*\)")


def read_file(document: Document, dialect: str | None) -> FoundSchemas:
    graph = DbtGraph(Project.around(document.path), FoundSchemas(), dialect)
    graph.add(document)
    _read_nodes(graph, document.path.name.split(".")[0] if document.path else "models")
    return graph.found


def read_folder(folder: Path, dialect: str | None) -> FoundSchemas:
    """A project, or any folder of properties files."""
    project = Project.around(folder)
    whole = project.root is not None and project.root.resolve() == folder.resolve()
    graph = DbtGraph(project, FoundSchemas(), dialect)
    for file in project.properties_files if whole else _yaml_below(folder):
        document = Document.load(file).require_valid_yaml()
        if isinstance(document.data, dict) and file.name != "dbt_project.yml":
            graph.add(document)
    if not graph.nodes:
        raise StudioError(f"{folder} holds no dbt YAML that describes a model or a source.")
    _read_nodes(graph, (project.name if whole else None) or folder.resolve().name)
    for file in project.files("tests", ".sql") if whole else ():
        if "generic" not in project.steps(file)[:1]:
            _singular_test(graph, Document.load(file))
    return graph.found


def _yaml_below(folder: Path) -> list[Path]:
    found = (file for file in folder.rglob("*") if file.suffix in (".yml", ".yaml") and file.is_file())
    return sorted(file for file in found if not any(map(_NOT_OWN.match, file.relative_to(folder).parts)))


def _read_nodes(graph: DbtGraph, name: str) -> None:
    for node in graph.nodes.values():
        read_node(graph, node, _outline(graph, node, name))
    for outline in graph.found.outlines.values():
        if outline.name == name and len(outline.tables) == 1:
            outline.name = next(iter(outline.tables))


def _outline(graph: DbtGraph, node: DbtNode, name: str = "models") -> Outline:
    suffix = node.source is None and node.schema is not None
    key = f"_{node.schema}" if suffix else node.schema
    if key not in graph.found.outlines:
        outline = Outline(f"{name}_{node.schema}" if suffix else name, "dbt", node.schema, suffix)
        if node.source:
            outline.name, (place, source) = node.reference[0], node.source
            outline.description = graph.text(source.get("description"), place.at("description"), "description")
        graph.found.outlines[key] = outline
    return graph.found.outlines[key]


def read_node(graph: DbtGraph, node: DbtNode, outline: Outline) -> None:
    table = outline.table(node.physical, node.place)
    meta = mapping_of(node.config, "meta")
    outline.owners += _owners(graph, meta.get("owner") or graph.groups.get(str(node.config.get("group"))), node.place)
    if kind := _KINDS.get(str(node.config.get("materialized"))):
        table.settings["physicalType"] = kind
    table.settings |= _described(graph, node.data, node.place, node.config)
    site = CheckSite(table, dialect=graph.dialect)
    holders, dotted, earlier = [], [], len(outline.checks)
    for place, column in node.columns:
        name = column_name(graph.text(column["name"], place, "name") or column["name"])
        stated = graph.text(column.get("data_type"), place.at("data_type"), f"{table.name}.{name}: data_type")
        config = own_config(column, "meta", "tags")
        table.columns[name] = {"physicalType": stated, **_described(graph, column, place, config)}
        holders.append((replace(site, column=name), place, column))
        if re.fullmatch(r"\w+(\.\w+)+", str(column["name"])) and not (column.get("quote") or config.get("quote")):
            dotted.append(name)
    defaults = graph.project.test_config(*graph.project.steps(node.place.document.path))
    context = ProjectContext(graph.functions(node), partial(graph.relation, node=node), defaults)
    for where, place, holder in (*holders, *((site, *each) for each in node.holders)):
        for key in holder.keys() - {*TEST_KEYS, "constraints", "columns"}:
            if _MISSPELT.fullmatch(key):
                graph.found.leave_out(place.at(key), f"{table.name}: {key}", "dbt has no such key. Check its spelling.")
        for at, written in listed(holder, "constraints", place):
            title = f"{written.get('type') if isinstance(written, dict) else written} constraint"
            with outline.adding(FoundCheck(at, title, table.name, where.column, {"constraint": written})) as check:
                check.rules = _constraint(written, where, context)
        for at, written in (item for key in TEST_KEYS for item in listed(holder, key, place)):
            with outline.adding(FoundCheck(at, _test_name(written), table.name, where.column, written)) as check:
                check.rules = rules_of_test(check, where, context)
    if dotted:
        nest(table, dotted, outline.checks[earlier:], graph.dialect)
    if node.source and mapping_of(node.config, "freshness"):
        at = _freshness_place(node.place, node.data) or _freshness_place(*node.source) or node.source[0]
        written = {key: node.config[key] for key in FRESHNESS_KEYS if key in node.config}
        with outline.adding(FoundCheck(at, "freshness", table.name, None, written)) as check:
            check.rules = _freshness(node.config, site, context)


def _test_name(written: Any) -> str:
    return str(written.get("test_name") or next(iter(written), "test") if isinstance(written, dict) else written)


def _described(graph: DbtGraph, data: dict[str, Any], place: Location, config: dict[str, Any]) -> dict[str, Any]:
    meta = {key: value for key, value in mapping_of(config, "meta").items() if key not in ("owner", RECORD_KEY)}
    tags = config.get("tags")
    return {
        "description": graph.text(data.get("description"), place.at("description"), f"{data['name']}: description"),
        "classification": graph.text(meta.pop("classification", None), place, "classification"),
        "tags": [str(tag) for tag in (tags if isinstance(tags, list) else [tags]) if tag],
        "customProperties": [{"property": key, "value": value} for key, value in meta.items()],
    }


def _owners(graph: DbtGraph, owner: Any, place: Location) -> list[str]:
    named = [owner.get("name") or owner.get("email")] if isinstance(owner, dict) else owner
    return [
        text for each in (named if isinstance(named, list) else [named]) if (text := graph.text(each, place, "owner"))
    ]


def _constraint(written: Any, site: CheckSite, context: ProjectContext) -> list[Rule]:
    if not isinstance(written, dict):
        raise NotConvertible("A constraint is a mapping with a `type`.")
    plain = {key: value for key, value in written.items() if key not in ("to", "expression")}
    options = CheckOptions(jinja.render(plain, context.functions))
    kind, expression = options.need("type"), str(written.get("expression") or "")
    if kind == "check" and expression:
        return site.rows([condition(f"NOT ({embeddable(str(jinja.render(expression, context.functions)))})")])
    if kind not in ("not_null", "unique", "primary_key", "foreign_key"):
        raise NotConvertible(f"A `{kind}` constraint is the warehouse's own SQL.")
    key = site.key(options.take("columns", list, [site.column] if site.column else []))
    if kind == "foreign_key":
        parent, columns = written.get("to"), options.take("to_columns", list, [])
        if parent is None and (named := re.fullmatch(r"(?s)(.+?)\s*\(([^()]+)\)\s*", expression)):
            parent, columns = named[1], named[2].split(",")
        if parent is None or not columns:
            raise NotConvertible("It does not name the parent's table and columns.")
        relation = context.relation(parent)
        return site.rows([site.orphan(key, relation.name, list(map(column_name, columns)), relation.schema)])
    if "distinct" in expression.lower():
        raise NotConvertible("ODCS has no form for its `expression`.")
    nulls = [Rule(site.table.name, m.Nulls(m.Field(name))) for name in key]
    unique = site.duplicates(key)
    if kind == "primary_key":
        return [replace(unique, spelling=Spelling.PRIMARY_KEY), *nulls]
    return nulls if kind == "not_null" else [unique]


def _freshness_place(place: Location, holder: dict[str, Any]) -> Location | None:
    if "freshness" in mapping_of(holder, "config"):
        return place.at("config", "freshness")
    return place.at("freshness") if "freshness" in holder else None


def _freshness(config: dict[str, Any], site: CheckSite, context: ProjectContext) -> list[Rule]:
    options = CheckOptions(jinja.render(config["freshness"], context.functions))
    written = str(jinja.render(config.get("loaded_at_field") or "", context.functions)).strip()
    if not written or config.get("loaded_at_query"):
        raise NotConvertible("It names no column: dbt asks the warehouse, or runs a query of its own.")
    if (column := _LOADED_AT.fullmatch(written)) is None:
        raise NotConvertible("Its `loaded_at_field` is an expression.")
    site = site.on(column[1]).filtered(options.take("filter", str))
    rules = []
    for key, severity in (("error_after", None), ("warn_after", "warning")):
        after = options.take(key, dict, {})
        if after.get("count") is None:
            continue
        if not is_number(after["count"]) or str(after.get("period")) not in PERIODS:
            raise NotConvertible(f"`{key}` needs a `count`, and a `period` of minute, hour or day.")
        found = site.freshness(Threshold("mustBeLessOrEqualTo", after["count"]), PERIODS[after["period"]])
        rules += [replace(rule, severity=severity) for rule in found]
    options.finish()
    return rules


def _singular_test(graph: DbtGraph, file: Document) -> None:
    """Imports a query whose rows are failures, as a rule on the first table that it reads."""
    place, name = Location(file.with_text("")), file.path.stem if file.path else "test"
    try:
        references = [jinja.reference(call) for call in _REFERENCE.findall(file.text)]
    except NotConvertible:
        references = []
    if (node := next((graph.nodes[each] for each in references if each in graph.nodes), None)) is None:
        graph.found.leave_out(place, name, "It reads no table that the project's YAML describes.")
        return
    outline = _outline(graph, node)
    site = CheckSite(outline.tables[node.physical], dialect=graph.dialect)
    with outline.adding(FoundCheck(place, name, node.physical, None, {"singular_test": file.text})) as check:
        config = graph.project.test_config(*graph.project.steps(file.path), name)
        config = jinja.render(config | jinja.config_in(file.text), graph.functions())
        if config.get("enabled") is False:
            raise Disabled
        if "fail_calc" in config:
            raise NotConvertible("ODCS has no form for its `fail_calc`.")
        sql = jinja.render(file.text.lstrip("\ufeff"), {**graph.functions(node), "config": lambda *_, **__: ""})
        query = f"SELECT COUNT(*) FROM ({embeddable(str(sql).replace(chr(13), ''))}) AS failures"
        for limit, severity in failure_levels(config):
            check.rules.append(replace(site.query(query, limit), severity=severity, id=name))


def nest(table: FoundTable, dotted: list[str], checks: list[FoundCheck], dialect: str | None) -> None:
    """Move those columns, and the rules on them, inside their parents."""
    fields = {m.Field(name): _field(table, name, dialect) for name in dotted}
    for flat, field in fields.items():
        table.members[field] = table.columns.pop(flat.column)
    for check in checks:
        on_members = [rule for rule in check.rules if fields.keys() & rule.measure.reads]
        if any(isinstance(rule.measure, m.Query) for rule in on_members):
            check.keep_as_custom("It needs SQL, which cannot stand on a nested column.")
        check.rules = [moved(rule, table.name, fields) for rule in check.rules]


def _field(table: FoundTable, name: str, dialect: str | None) -> m.Field:
    parent, _, member = name.rpartition(".")
    field = _field(table, parent, dialect) if "." in parent else m.Field(table.column(parent))
    stated = table.columns.get(parent, {}).get("physicalType") or ""
    return (field.child(m.ITEMS) if parse_type(stated, dialect).logical == "array" else field).child(member)
