"""Imports a Soda file into outlines. The syntax is detected for each check, since people mix them."""

import re
from dataclasses import replace
from typing import Any

from studio.contract import Rule
from studio.contract.mappings import mapping_of, text_of
from studio.document import Document
from studio.formats.account import Fate, Location, NotConvertible
from studio.formats.imports.check_rules import CheckSite, column_name, table_name
from studio.formats.imports.outline import CheckOptions, FoundCheck, FoundSchemas, Outline, listed
from studio.formats.soda.contracts import V4_TYPES, rules_of_v3, rules_of_v4
from studio.formats.soda.metrics import MISSING_OPTIONS, VALID_OPTIONS
from studio.formats.soda.sodacl import option_names, rules_of_sodacl

_VARIABLE = re.compile(r"\$\{\s*(?:(var|env|soda)\.)?(\w+)\s*\}")
_SQL_KEY = re.compile(r"(.*[ _])?(filter|expression|query|condition|where)(_sql)?")
_SECTION = re.compile(r"(checks for|filter|configurations for) (.+?)(?: \[(.+)\])?")
_TYPE_PARAMETERS = ("character_maximum_length", "numeric_precision", "numeric_scale", "datetime_precision")
_COLUMN_KEYS = ("name", "data_type", "description", "optional", "checks", *_TYPE_PARAMETERS)
_CONTRACT_KEYS = {"dataset", "data_source", "schema", "database", "owner", "description", "columns", "checks"}
_CONTRACT_KEYS |= {"filter", "filter_sql", "variables", "check_attributes", "soda_agent", "soda_runner"}
_UNKNOWN_SECTION = "ODCS has no form for this section."
_UNUSED_KEY = "It is not a check, and no check uses it."


def read_file(document: Document, dialect: str | None) -> FoundSchemas:
    stem = document.path.name.split(".")[0] if document.path else "checks"
    reader = _Reader(stem, document.data, dialect)
    if isinstance(document.data.get("dataset"), str):
        reader.contract(Location(document))
    else:
        reader.sodacl(Location(document))
    reader.found.note_repeated_keys(document)
    for outline in reader.found.outlines.values():
        name = next(iter(outline.tables)) if len(outline.tables) == 1 else stem
        outline.name = f"{outline.schema}_{name}" if outline.schema and len(reader.found.outlines) > 1 else name
    return reader.found


class _Reader:
    def __init__(self, name: str, data: dict[str, Any], dialect: str | None) -> None:
        self.name, self.data, self.dialect = name, data, dialect
        self.found = FoundSchemas()
        self.configured: dict[tuple[str | None, str], dict[str, dict[str, Any]]] = {}  # by table and column

    def outline(self, schema: str | None) -> Outline:
        return self.found.outlines.setdefault(schema, Outline(self.name, "soda", schema))

    def contract(self, top: Location) -> None:
        data = self.data
        *path, name = data["dataset"].split("/")
        outline = self.outline(path[-1] if len(path) > 1 else text_of(data, "schema"))
        outline.owners += filter(None, [text_of(data, "owner")])
        table = outline.table(name, top.at("dataset"))
        table.settings["description"] = text_of(data, "description")
        columns = self.found.named_items(data, "columns", top)
        for _, column in columns:
            stated = text_of(column, "data_type")
            if stated and (sizes := [str(column[key]) for key in _TYPE_PARAMETERS if column.get(key) is not None]):
                stated = re.sub(r"(?i)(?= with(out)? time zone)|$", f"({','.join(sizes)})", stated, count=1)
            table.columns[str(column["name"])] = {"physicalType": stated, "description": text_of(column, "description")}
        site = CheckSite(table, dialect=self.dialect, schema=outline.schema)
        where = text_of(data, "filter") or text_of(data, "filter_sql")
        for place, column in columns:
            under = replace(site, column=str(column["name"]))
            if column.get("optional") is True:
                check = FoundCheck(place.at("optional"), "optional", name, under.column, {"optional": True})
                check.keep_as_custom("Soda lets this column be absent. In ODCS, a column that is listed must exist.")
                outline.checks.append(check)
            self.checks(listed(column, "checks", place), under, where, column)
            known = {*_COLUMN_KEYS, *((*MISSING_OPTIONS, *VALID_OPTIONS) if column.get("checks") else ())}
            for key in column.keys() - known:
                self.found.leave_out(place.at(key), f"{name}.{under.column}: {key}", _UNUSED_KEY)
        self.checks(listed(data, "checks", top), site, where)
        for key in data:
            if key not in _CONTRACT_KEYS:
                self.found.leave_out(top.at(key), key, _UNKNOWN_SECTION)

    def sodacl(self, top: Location) -> None:
        sections = {key: _SECTION.fullmatch(key.strip()) for key in self.data}
        filters = {(s[2], s[3]): mapping_of(self.data, key) for key, s in sections.items() if s and s[1] == "filter"}
        for key, section in sections.items():
            if section and section[1] == "configurations for":
                for setting, value in mapping_of(self.data, key).items():
                    option, _, column = setting.partition(" for ")
                    columns = self.configured.setdefault(table_name(section[2]), {})
                    columns.setdefault(column.strip('"'), {}).update(option_names({option: value}))
        for key, section in sections.items():
            if section and section[1] == "checks for":
                where = text_of(filters.get((section[2], section[3]), {}), "where")
                if section[3] and not where:
                    self.found.leave_out(top.at(key), key, f"The filter `{section[3]}` is not in this file.")
                else:
                    self.checks(listed(self.data, key, top), self.site(section[2], top.at(key)), where)
            elif key.startswith("for each "):
                self.for_each(top.at(key), mapping_of(self.data, key))
            elif not section and key != "variables":
                self.found.leave_out(top.at(key), key, _UNKNOWN_SECTION)

    def for_each(self, place: Location, section: dict[str, Any]) -> None:
        names = [
            (at, str(name).removeprefix("include ").strip())
            for key in ("datasets", "tables")
            for at, name in listed(section, key, place)
        ]
        excluded = {name.removeprefix("exclude ").strip() for _, name in names if name.startswith("exclude ")}
        for at, name in names:
            if "%" in name or "*" in name:
                self.found.leave_out(at, f"checks for each of {name}", "Only a scan can tell which tables match.")
            elif not name.startswith("exclude ") and name not in excluded:
                self.checks(listed(section, "checks", place), self.site(name, at), None)

    def site(self, name: str, place: Location) -> CheckSite:
        schema, table = table_name(name)
        return CheckSite(self.outline(schema).table(table, place), dialect=self.dialect, schema=schema)

    def checks(
        self,
        items: list[tuple[Location, Any]],
        site: CheckSite,
        where: str | None,
        column: dict[str, Any] | None = None,
    ) -> None:
        for place, written in items:
            keyed = isinstance(written, dict) and written
            title = (written.get("type") or next(iter(written))) if keyed else written
            check = FoundCheck(place, str(title), site.table.name, site.column, written)
            with self.outline(site.schema).adding(check):
                filtered = site.filtered(self.resolved(where, in_sql=True))
                check.rules = self.rules(check, self.resolved(written), filtered, column or {})

    def rules(self, check: FoundCheck, written: Any, site: CheckSite, column: dict[str, Any]) -> list[Rule]:
        if not written or not isinstance(written, dict | str):
            raise NotConvertible("This is not a check.")
        if "column_expression" in column:
            raise NotConvertible("ODCS has no form for its column's `column_expression`.")
        if isinstance(written, dict) and "type" in written:
            return rules_of_v3(written, site)
        if isinstance(written, dict) and list(written) == ["schema"]:
            _schema(check, mapping_of(written, "schema"), site)
            return []
        if isinstance(written, dict) and len(written) == 1 and check.title in V4_TYPES:
            body = mapping_of(written, check.title)
            if "dataset" in self.data and body.keys().isdisjoint(("warn", "fail")):
                return rules_of_v4(check, written, site, column)
        return rules_of_sodacl(written, site, self.configured.get((site.schema, site.table.name), {}))

    def resolved(self, value: Any, in_sql: bool = False) -> Any:
        """In SQL, Soda's variables become the contract's. Elsewhere only a default can stand for one."""
        if isinstance(value, dict):
            return {self.resolved(k): self.resolved(v, _SQL_KEY.fullmatch(k) is not None) for k, v in value.items()}
        if isinstance(value, list):
            return [self.resolved(item) for item in value]
        if not isinstance(value, str):
            return value
        if not in_sql and (whole := _VARIABLE.fullmatch(value)):
            return self.variable(whole, in_sql)
        return _VARIABLE.sub(lambda found: str(self.variable(found, in_sql)), value)

    def variable(self, found: re.Match[str], in_sql: bool) -> Any:
        stated = None if found[1] == "env" else mapping_of(self.data, "variables").get(found[2])
        default = stated.get("default") if isinstance(stated, dict) else stated
        if found[2] == "NOW" or "}" in str(default) or (default is None and not in_sql):
            raise NotConvertible(f"The variable {found[0]} has a value only during a scan.")
        if not in_sql:
            return default
        return f"${{{found[2]}}}" if default is None else f"${{{found[2]}:-{default}}}"


def _schema(check: FoundCheck, body: dict[str, Any], site: CheckSite) -> None:
    """Imports a schema check as the columns of the table, with no rule."""
    options = CheckOptions(body)
    options.drop("name", "identity", "qualifier", "attributes")
    if "fail" not in options and "warn" not in options:
        lenient = [options.take(key, bool) for key in ("allow_extra_columns", "allow_other_column_order")]
        options.finish()
        if not all(lenient):
            check.fate = Fate.CHANGED
            check.reason = "A contract only warns of an extra column, and ignores their order."
        return
    alerts = CheckOptions(option_names(options.take("fail", dict, {})))
    for name in alerts.take("when_required_column_missing", list, []):
        site.table.column(column_name(name))
    for name, stated in alerts.take("when_wrong_column_type", dict, {}).items():
        site.table.columns[site.table.column(column_name(name))]["physicalType"] = str(stated)
    alerts.finish()
    options.finish()
