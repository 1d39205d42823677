"""dbt's YAML, one file or a whole project, as outlines of contracts."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from studio.contract import Rule, Spelling, Threshold
from studio.contract import measures as m
from studio.contract.mappings import is_number, mapping_of
from studio.document import Document
from studio.errors import StudioError
from studio.formats.account import Fate, NoForm, Place
from studio.formats.dbt import jinja
from studio.formats.dbt.data_tests import Context, DataTest, Disabled, failure_levels, rules_of_test
from studio.formats.dbt.known_tests import PERIODS
from studio.formats.dbt.nodes import Graph, Node
from studio.formats.dbt.project import Project
from studio.formats.dbt.struct_columns import nest
from studio.formats.imports.check_rules import Site, column_name, condition, tidy
from studio.formats.imports.outline import Check, Found, Options, Outline, listed

RECORD_KEY = "contract_export"
TEST_KEYS = ("data_tests", "tests")
_KINDS = {"table": "table", "incremental": "table", "view": "view", "materialized_view": "materialized view"}
_LOADED_AT = re.compile(
    r'(?i)(?:cast\s*\(\s*)?(\w+|"(?:[^"]|"")+"|`[^`]+`)(?:\s*::\s*timestamp\w*|\s+as\s+timestamp\w*\s*\))?'
)
_NOT_OWN = re.compile(r"\.|(dbt_packages|target|venv|node_modules)$")
_MISSPELT = re.compile(r"(?i)(data.?)?tests?|constraints?|columns?")
_REFERENCE = re.compile(r"\b(?:ref|source)\s*\([^()]*\)")


def read_file(document: Document, dialect: str | None) -> Found:
    graph = Graph(Project.around(document.path), Found(), dialect)
    graph.add(document)
    graph.found.note_repeated_keys(document)
    _read_nodes(graph, document.path.name.split(".")[0] if document.path else "models")
    return graph.found


def read_folder(folder: Path, dialect: str | None) -> Found:
    """A project, or any folder of properties files."""
    project = Project.around(folder)
    whole = project.root is not None and project.root.resolve() == folder.resolve()
    graph = Graph(project, Found(), dialect)
    for file in project.properties_files if whole else _yaml_below(folder):
        document = Document.load(file)
        if error := document.error:
            raise StudioError(f"{file}:{error.position.line}: {error.message}")
        if isinstance(document.data, dict) and file.name != "dbt_project.yml":
            graph.add(document)
            graph.found.note_repeated_keys(document)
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


def _read_nodes(graph: Graph, name: str) -> None:
    for node in graph.nodes.values():
        read_node(graph, node, _outline(graph, node, name))
    for outline in graph.found.outlines.values():
        if outline.name == name and len(outline.tables) == 1:
            outline.name = next(iter(outline.tables))


def _outline(graph: Graph, node: Node, name: str = "models") -> Outline:
    suffix = node.source is None and node.schema is not None
    key = f"_{node.schema}" if suffix else node.schema
    if key not in graph.found.outlines:
        outline = Outline(f"{name}_{node.schema}" if suffix else name, "dbt", node.schema, suffix)
        if node.source:
            outline.name, (place, source) = node.reference[0], node.source
            outline.description = graph.text(source.get("description"), place.at("description"), "description")
        graph.found.outlines[key] = outline
    return graph.found.outlines[key]


def read_node(graph: Graph, node: Node, outline: Outline) -> None:
    table = outline.table(node.physical, node.place)
    meta = mapping_of(node.config, "meta")
    outline.owners += _owners(graph, meta.get("owner") or graph.groups.get(str(node.config.get("group"))), node.place)
    kind = _KINDS.get(str(node.config.get("materialized")))
    table.settings |= {
        **({"physicalType": kind} if kind else {}),
        **_described(graph, node.data, node.place, node.config),
    }
    site = Site(table, dialect=graph.dialect)
    holders, dotted, earlier = [], [], len(outline.checks)
    for place, column in node.columns:
        name = column_name(graph.text(column["name"], place, "name") or column["name"])
        stated = graph.text(column.get("data_type"), place.at("data_type"), f"{table.name}.{name}: data_type")
        config = {key: column[key] for key in ("meta", "tags") if key in column} | mapping_of(column, "config")
        table.columns[name] = {"physicalType": stated, **_described(graph, column, place, config)}
        holders.append((replace(site, column=name), place, column))
        if re.fullmatch(r"\w+(\.\w+)+", str(column["name"])) and not (column.get("quote") or config.get("quote")):
            dotted.append(name)
    steps = list(graph.project.steps(node.place.document.path))
    defaults = graph.project.inherited("tests", steps) | graph.project.inherited("data_tests", steps)
    context = Context(graph.functions(node), partial(graph.relation, node=node), defaults)
    for where, place, holder in (*holders, *((site, *each) for each in node.holders)):
        for key in holder.keys() - {*TEST_KEYS, "constraints", "columns"}:
            if _MISSPELT.fullmatch(key):
                graph.found.leave_out(place.at(key), f"{table.name}: {key}", "dbt has no such key. Check its spelling.")
        for at, written in listed(holder, "constraints", place):
            title = f"{written.get('type') if isinstance(written, dict) else written} constraint"
            check = Check(at, title, table.name, where.column, {"constraint": written})
            _attempt(outline, check, partial(_constraint, written, where, context))
        for at, written in (item for key in TEST_KEYS for item in listed(holder, key, place)):
            check = Check(at, _test_name(written), table.name, where.column, written)
            _attempt(outline, check, partial(_data_test, check, where, context))
    if dotted:
        nest(table, dotted, outline.checks[earlier:], graph.dialect)
    if node.source and (freshness := mapping_of(node.config, "freshness")):
        holder_place = node.place if _freshness_path(node.data) else node.source[0]
        at = holder_place.at(*_freshness_path(node.data) or _freshness_path(node.source[1]))
        written = {
            key: node.config[key] for key in ("freshness", "loaded_at_field", "loaded_at_query") if key in node.config
        }
        check = Check(at, "freshness", table.name, None, written)
        _attempt(outline, check, partial(_freshness, freshness, node.config, site, context))


def _attempt(outline: Outline, check: Check, translate: Callable[[], list[Rule]]) -> None:
    outline.checks.append(check)
    try:
        check.rules = translate()
    except Disabled as reason:
        check.fate, check.reason = Fate.LEFT_OUT, str(reason)
    except NoForm as reason:
        check.keep_as_custom(reason)


def _data_test(check: Check, site: Site, context: Context) -> list[Rule]:
    rules, check.null_difference = rules_of_test(DataTest.read(check.written), site, context)
    return rules


def _test_name(written: Any) -> str:
    return str(written.get("test_name") or next(iter(written), "test") if isinstance(written, dict) else written)


def _described(graph: Graph, data: dict[str, Any], place: Place, config: dict[str, Any]) -> dict[str, Any]:
    meta = {key: value for key, value in mapping_of(config, "meta").items() if key not in ("owner", RECORD_KEY)}
    tags = config.get("tags")
    return {
        "description": graph.text(data.get("description"), place.at("description"), f"{data['name']}: description"),
        "classification": graph.text(meta.pop("classification", None), place, "classification"),
        "tags": [str(tag) for tag in (tags if isinstance(tags, list) else [tags]) if tag],
        "customProperties": [{"property": key, "value": value} for key, value in meta.items()],
    }


def _owners(graph: Graph, owner: Any, place: Place) -> list[str]:
    named = [owner.get("name") or owner.get("email")] if isinstance(owner, dict) else owner
    return [
        text for each in (named if isinstance(named, list) else [named]) if (text := graph.text(each, place, "owner"))
    ]


def _constraint(written: Any, site: Site, context: Context) -> list[Rule]:
    if not isinstance(written, dict):
        raise NoForm("A constraint is a mapping with a `type`.")
    options = Options(
        jinja.render({k: v for k, v in written.items() if k not in ("to", "expression")}, context.functions)
    )
    options.drop("name", "warn_unenforced", "warn_unsupported")
    kind, expression = options.need("type"), str(written.get("expression") or "")
    if kind == "check" and expression:
        return site.rows([condition(f"NOT ({tidy(str(jinja.render(expression, context.functions)))})")])
    if kind not in ("not_null", "unique", "primary_key", "foreign_key"):
        raise NoForm(f"A `{kind}` constraint is the warehouse's own SQL.")
    key = site.key(options.take("columns", list, [site.column] if site.column else []))
    if kind == "foreign_key":
        parent, columns = written.get("to"), options.take("to_columns", list, [])
        if parent is None and (named := re.fullmatch(r"(?s)(.+?)\s*\(([^()]+)\)\s*", expression)):
            parent, columns = named[1], named[2].split(",")
        if parent is None or not columns:
            raise NoForm("It does not name the parent's table and columns.")
        relation = context.relation(parent)
        return site.rows([site.orphan(key, relation.name, list(map(column_name, columns)), relation.schema)])
    if "distinct" in expression.lower():
        raise NoForm("ODCS has no form for its `expression`.")
    nulls = [Rule(site.table.name, m.Nulls(m.Field(name))) for name in key]
    unique = Rule(site.table.name, m.Duplicates(tuple(map(m.Field, key))))
    return {"not_null": nulls, "unique": [unique]}.get(kind) or [replace(unique, spelling=Spelling.PRIMARY_KEY), *nulls]


def _freshness_path(holder: dict[str, Any]) -> tuple[str, ...]:
    return (
        ("config", "freshness")
        if "freshness" in mapping_of(holder, "config")
        else ("freshness",) * ("freshness" in holder)
    )


def _freshness(freshness: dict[str, Any], config: dict[str, Any], site: Site, context: Context) -> list[Rule]:
    options = Options(jinja.render(freshness, context.functions))
    written = str(jinja.render(config.get("loaded_at_field") or "", context.functions)).strip()
    if not written or config.get("loaded_at_query"):
        raise NoForm("It names no column: dbt asks the warehouse, or runs a query of its own.")
    if (column := _LOADED_AT.fullmatch(written)) is None:
        raise NoForm("Its `loaded_at_field` is an expression.")
    site = site.on(column[1]).filtered(options.take("filter", str))
    rules = []
    for key, severity in (("error_after", None), ("warn_after", "warning")):
        after = options.take(key, dict, {})
        if after.get("count") is None:
            continue
        if not is_number(after["count"]) or str(after.get("period")) not in PERIODS:
            raise NoForm(f"`{key}` needs a `count`, and a `period` of minute, hour or day.")
        found = site.freshness(Threshold("mustBeLessOrEqualTo", after["count"]), PERIODS[after["period"]])
        rules += [replace(rule, severity=severity) for rule in found]
    options.finish()
    return rules


def _singular_test(graph: Graph, file: Document) -> None:
    """A query whose rows are failures. It goes under the first table that it reads."""
    place, name = Place(file.with_text("")), file.path.stem if file.path else "test"
    calls: jinja.Functions = {"ref": lambda *names, **_version: names[-1:], "source": lambda *names: names}
    try:
        references = [jinja.evaluate(call, calls) for call in _REFERENCE.findall(file.text)]
    except NoForm:
        references = []
    if (node := next((graph.nodes[each] for each in references if each in graph.nodes), None)) is None:
        reason = "It reads no table that the project's YAML describes."
        graph.found.leave_out(place, name, reason)
        return
    outline = _outline(graph, node)
    site = Site(outline.tables[node.physical], dialect=graph.dialect)

    def translate() -> list[Rule]:
        steps = [*graph.project.steps(file.path), name]
        config = graph.project.inherited("tests", steps) | graph.project.inherited("data_tests", steps)
        config = jinja.render(config | jinja.config_in(file.text), graph.functions())
        if config.get("enabled") is False:
            raise Disabled
        if "fail_calc" in config:
            raise NoForm("ODCS has no form for its `fail_calc`.")
        sql = jinja.render(file.text.lstrip("\ufeff"), {**graph.functions(node), "config": lambda *_, **__: ""})
        query = f"SELECT COUNT(*) FROM ({tidy(str(sql).replace(chr(13), ''))}) AS failures"
        return [replace(site.query(query, limit), severity=level, id=name) for limit, level in failure_levels(config)]

    _attempt(outline, Check(place, name, node.physical, None, {"singular_test": file.text}), translate)
