"""Exports a contract as dbt models with enforced contracts, or as a dbt source."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from studio.contract import Column, Contract, Rule, Spelling, Table
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.mappings import mapping_of, text_of
from studio.contract.sql_names import identifiers, needs_quotes, sql_name, unique_name
from studio.contract.write.placement import plain_name
from studio.diff.rule_pairs import group_by
from studio.engines import engine_named
from studio.errors import StudioError
from studio.formats.account import Account, NotConvertible
from studio.formats.dbt import jinja
from studio.formats.dbt.data_tests import DataTest
from studio.formats.dbt.properties_file import PropertiesFile
from studio.formats.dbt.rule_tests import WantedTest, data_test
from studio.formats.dbt.table_entry import WantedTable
from studio.formats.exports import sql
from studio.formats.exports.filters import note_scopes
from studio.formats.exports.targets import Exported, ExportSettings
from studio.formats.exports.warehouse import Warehouse

_MATERIALIZED = {"view": "view", "materialized view": "materialized_view", "incremental": "incremental"}
# dbt puts a name between quotes as it is.
_UNQUOTABLE = re.compile('["`\\\\\n]')


def models(contract: Contract, settings: ExportSettings) -> Exported:
    return _Writer(contract, settings, as_source=False).export()


def source(contract: Contract, settings: ExportSettings) -> Exported:
    return _Writer(contract, settings, as_source=True).export()


class _Writer:
    def __init__(self, contract: Contract, settings: ExportSettings, as_source: bool) -> None:
        self.contract, self.settings, self.as_source = contract, settings, as_source
        self._assumed: set[str] = set()  # models that the project must have
        self.account, self.warehouse = Account(self.contract), Warehouse.of(self.contract, self.settings)
        self.file_name = f"{plain_name(self.contract.name)}{'_source' if self.as_source else ''}.yml"
        self.file = PropertiesFile.at(self.settings.output, self.file_name)
        self.tables = {self.warehouse.table_name(table): table for table in self.contract.tables}
        schema = self.warehouse.schema_or_default
        self.source = self.file.source_name(schema, list(self.tables)) if self.as_source else None
        known = self.file.names(self.source)
        self.names = {physical: known.get(physical, name) for physical, name in identifiers(self.tables).items()}
        self.folded_names = {physical.casefold(): name for physical, name in self.names.items()}

    def export(self) -> Exported:
        self.warehouse.note_assumptions(self.account, needs_schema=self.as_source)
        rules = group_by(self.contract.rules, lambda rule: rule.table)
        wanted = [self._table(name, table, rules[table.physical_name]) for name, table in self.tables.items()]
        self.account.leave_out_contract_rules()
        note_scopes(self.account, "dbt")
        text = self.file.with_tables(wanted, self._source_entry(), self.warehouse.yaml_header, self.account)
        return Exported({self.file_name: text}, self.account.entries, spliced=self.file.document is not None)

    def _source_entry(self) -> dict[str, Any] | None:
        if self.source is None:
            return None
        purpose = text_of(mapping_of(self.contract.settings, "description"), "purpose")
        return _escaped(name=self.source, schema=self.warehouse.schema_or_default, description=purpose)

    def _table(self, physical: str, table: Table, rules: list[Rule]) -> WantedTable:
        name = self.names[physical]
        if _UNQUOTABLE.search(physical):
            raise StudioError(f"dbt cannot name the table `{physical}`: it does not escape quotes in names.")
        columns = {
            column.physical_name: self._column(table, column)
            for column in table.columns
            if not _UNQUOTABLE.search(column.physical_name)
        }
        enforced = not self.as_source and 0 < len(columns) == len({column.physical_name for column in table.columns})
        entry = _escaped(name=name, description=text_of(table.settings, "description"))
        wanted = WantedTable(physical, entry, {}, columns, self.contract.owner and jinja.escape(self.contract.owner))
        if self.as_source:
            entry |= _escaped(identifier=physical if physical != name else None)
            entry |= {"quoting": {"identifier": True}} if needs_quotes(physical, self.warehouse.engine) else {}
            rules = self._freshness(wanted, table, rules)
        elif self._materialize(wanted, table, enforced) in ("table", "incremental") and enforced:
            self._constrain(wanted, rules)
        taken: set[str] = set()

        def write(rule: Rule) -> str:
            test = _named(self._test(rule, wanted), name, taken)
            wanted.tests.append(test)
            return test.test.name or _label(test)

        self.account.add_checks(rules, write, lambda rule: self._account_for_type(rule, table, enforced))
        return wanted

    def _column(self, table: Table, column: Column) -> dict[str, Any]:
        name, type_ = self.warehouse.column_name(table, column), self.warehouse.data_type(table, column)
        stated = None if self.as_source and type_.guessed else type_.name
        if not self.as_source and type_.name.lower() in ("numeric", "decimal", "number"):
            stated = engine_named(self.warehouse.engine).dbt_bare_numeric or stated
        entry = _escaped(name=name, description=text_of(column.settings, "description"), data_type=stated)
        entry |= {"quote": True} if needs_quotes(name, self.warehouse.engine) else {}
        meta = _escaped(classification=text_of(column.settings, "classification"))
        return entry | ({"config": {"meta": meta}} if meta else {}) | ({"guessed": True} if type_.guessed else {})

    def _account_for_type(self, rule: Rule, table: Table, enforced: bool) -> None:
        field = rule.measure.reads[0]
        if field.steps:
            raise NotConvertible("dbt checks the types of columns, not of what is inside them.")
        if self.as_source:
            self.account.changed(rule, "dbt documents a source's columns and types, but does not check them.")
        elif not enforced:
            raise NotConvertible(
                "dbt cannot name a column with a quote in it, so this model's contract is not enforced."
            )
        elif (type_ := self.warehouse.data_type(table, table.fields[field])).guessed:
            reason = f"dbt needs an exact type, so `{type_.name}` is assumed. Pass --db to look it up."
            self.account.changed(rule, reason)
        else:
            self.account.carried(rule, "data_type")

    def _materialize(self, wanted: WantedTable, table: Table, enforced: bool) -> str:
        """Keeps the project's choice, since rebuilding an incremental model as a table could lose its history."""
        name, config = wanted.entry["name"], wanted.config
        known = self.file.model_config(name)
        chosen = self.settings.materialized or known.get("materialized")
        if self.settings.materialized or not chosen:
            chosen = config["materialized"] = chosen or _MATERIALIZED.get(table.kind, "table")
        if wanted.physical != name and not known.get("alias"):
            config["alias"] = jinja.escape(wanted.physical)
        if enforced:
            config["contract"] = {"enforced": True}
        if enforced and chosen == "incremental" and known.get("on_schema_change") not in ("fail", "append_new_columns"):
            config["on_schema_change"] = "append_new_columns"
        return str(chosen)

    def _constrain(self, wanted: WantedTable, rules: list[Rule]) -> None:
        """Each is a test too, since few warehouses enforce more than `not_null`."""
        engine = self.warehouse.engine
        enforces = engine_named(engine).dbt_enforces_constraints
        quiet = {} if enforces else {"warn_unenforced": False, "warn_unsupported": False}
        for rule in rules:
            keys = [field.column for field in rule.measure.reads if not field.steps and field.column in wanted.columns]
            if rule.only_warns or not rule.tolerates_nothing or len(keys) != len(rule.measure.reads):
                continue
            if isinstance(rule.measure, m.Nulls):
                wanted.constraints.append((keys[0], {"type": "not_null"}))
            elif isinstance(rule.measure, m.Duplicates):
                kind = {"type": "primary_key" if rule.spelling is Spelling.PRIMARY_KEY else "unique"}
                names = [sql_name(wanted.columns[key]["name"], engine) for key in keys]
                if len(keys) == 1:
                    wanted.constraints.append((keys[0], kind | quiet))
                else:
                    wanted.constraints.append((None, kind | {"columns": names} | quiet))

    def _freshness(self, wanted: WantedTable, table: Table, rules: list[Rule]) -> list[Rule]:
        """Sets the source's freshness, which has one column and two limits. Returns the other rules."""
        rest, chosen = [], None
        limits: dict[str, Any] = {}
        for rule in rules:
            key, after = "warn_after" if rule.only_warns else "error_after", _freshness_limit(rule)
            column = sql.plain_column(rule)
            if after is None or key in limits or column not in wanted.columns or chosen not in (None, column):
                rest.append(rule)
                continue
            limits[key], chosen = after, column
            self.account.carried(rule, "freshness")
            if past := sql.not_in_future(m.Freshness(m.Field(column)), self.warehouse.scope(table.physical_name)):
                limits["filter"] = jinja.escape(past)
            else:
                self.account.note(rule.path, "freshness", "dbt takes a value in the future for the newest.")
        if chosen:
            name = sql_name(wanted.columns[chosen]["name"], self.warehouse.engine)
            is_date = self.warehouse.scope(table.physical_name).column(m.Field(chosen)).type.logical == "date"
            wanted.config |= {"loaded_at_field": f"CAST({name} AS timestamp)" if is_date else name, "freshness": limits}
        return rest

    def _test(self, rule: Rule, wanted: WantedTable) -> WantedTest:
        entry = self.contract.document.get(rule.path)
        if isinstance(rule.measure, m.Unchecked) and isinstance(entry, dict) and entry.get("engine") == "dbt":
            test = DataTest.read(entry.get("implementation"))
            if test.kind in ("constraint", "singular_test") or not re.fullmatch(r"[A-Za-z_]\w*(\.\w+)?", test.kind):
                raise NotConvertible("This custom rule is not a generic dbt test.")
            column = rule.under.column if rule.under and rule.under.column in wanted.columns else None
            return WantedTest(None, column, test)
        sql.refuse_unless_checked(rule)
        scope = self.warehouse.scope(rule.table)
        return data_test(rule, self.contract, scope, partial(self._relation, rule), wanted.columns.__contains__)

    def _relation(self, rule: Rule, schema: str | None, name: str) -> str:
        """A table of the contract, else a model or source that the project has, else its name in the database."""
        if not schema and (own := self.names.get(name) or self.folded_names.get(name.casefold())):
            return _call("source", self.source, own) if self.source else _call("ref", own)
        project, dialect = self.file.project, self.warehouse.engine
        if not schema and not self.source and (name in project.code or (name,) in self.file.graph.nodes):
            return _call("ref", name)
        if name in project.source_tables:
            return _call("source", *project.source_tables[name])
        if not schema and not self.source and project.root is None and re.fullmatch(r"\w+", name):
            if name not in self._assumed:
                self._assumed.add(name)
                self.account.note(rule.path, f"ref('{name}')", "The dbt project must have a model of this name.")
            return _call("ref", name)
        home = schema or (self.warehouse.schema_or_default if self.source else self.warehouse.schema)
        prefix = jinja.escape(sql_name(home, dialect)) if home else "{{ target.schema }}"
        return f"{prefix}.{jinja.escape(sql_name(name, dialect))}"


def _named(wanted: WantedTest, model: str, taken: set[str]) -> WantedTest:
    """dbt names a test by its kind and column, which is not enough for a second one, a scope or an expression."""
    test, label = wanted.test, _label(wanted)
    if wanted.rule and (test.name or test.note or wanted.column is None or label in taken):
        words = "_".join(filter(None, (model, wanted.rule.column, wanted.rule.measure.kind)))
        test = replace(test, name=unique_name(test.name or re.sub(r"\W+", "_", words, flags=re.ASCII), taken))
    else:
        taken.add(label)
    return wanted._replace(test=test)


def _freshness_limit(rule: Rule) -> dict[str, Any] | None:
    measure, threshold = rule.measure, rule.threshold
    if not isinstance(measure, m.Freshness) or measure.timezone != "UTC" or threshold.operator != "mustBeLessOrEqualTo":
        return None
    periods = {"d": "day", "h": "hour", "min": "minute"}
    for unit in (*([rule.unit] if rule.unit in periods else []), *periods):
        if (count := threshold.limit * SECONDS[rule.unit] / SECONDS[unit]).is_integer():
            return {"count": int(count), "period": periods[unit]}
    return None


def _label(wanted: WantedTest) -> str:
    return f"{wanted.test.kind} {wanted.column}"


def _call(function: str, *names: str) -> str:
    return f"{{{{ {function}({', '.join(map(repr, names))}) }}}}"


def _escaped(**settings: str | None) -> dict[str, Any]:
    return {key: jinja.escape(value) for key, value in settings.items() if value}
