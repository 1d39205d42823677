from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

from studio.api.contracts import Loadable, load_all
from studio.contract import Contract, Rule, read_contract
from studio.contract import measures as m
from studio.contract.read.resolved_rules import hide_server_variables
from studio.contract.variables import AllowedVariables
from studio.diff.rule_pairs import group_by
from studio.errors import Cancelled, ConnectionFailed, StudioError
from studio.sources import Job, Source
from studio.sources.connect import choose_source, open_source, refuse_proposal, refuse_two_sources
from studio.verification import Options
from studio.verification.history import rebuild
from studio.verification.history.record import DAYS, BadPeriod, History, Period
from studio.verification.history.report import HistoryReport, RuleHistory
from studio.verification.options import selects, unmatched


def history(
    contracts: Loadable | Iterable[Loadable],
    db: Any = None,
    *,
    only: str | Sequence[str] | None = None,
    days: int | None = None,
    first: date | None = None,
    last: date | None = None,
    time_column: str | None = None,
    replay: bool = False,
    server: str | None = None,
    schema: str | None = None,
    tables: Mapping[str, str] | None = None,
    timeout: float | None = None,
    timezone: str | None = None,
    variables: Mapping[str, object] | None = None,
    job: Job | None = None,
) -> HistoryReport:
    """What `verify` would have said just after each day ended: of the last `days`, or from `first` to `last`.

    SQL of no known shape takes a query a day. It runs on small tables, with `only`, or with `replay`.
    """
    if days is not None and first is not None:
        raise StudioError("Give either a number of days or the first day, not both.")
    refuse_two_sources(db, server)
    read = tuple(read_contract(document) for document in load_all(contracts))
    for contract in read:
        contract.document.require_valid_yaml()
        refuse_proposal(contract.document)
    only = only if only is None or isinstance(only, str) else ",".join(only)
    if only is not None and (slip := unmatched(only, read)):
        raise StudioError(slip)
    if time_column and not any(table.column(time_column) for each in read for table in each.tables):
        raise StudioError(f"No contract here has a column `{time_column}`.")
    options = Options(schema, None, tables or {}, False, timeout, AllowedVariables(variables), read, timezone)
    period, replays = Period(DAYS if days is None else days, first, last), replay or only is not None or None
    db = None if db is None else open_source(db)

    def of_table(contract: Contract, rules: list[Rule], source: Source) -> History:
        table = contract.table(rules[0].table)
        column = named.physical_name if table and time_column and (named := table.column(time_column)) else None
        try:
            return rebuild.history(contract, rules, source, options, job, column, period=period, replay=replays)
        except ConnectionFailed as refusal:
            raise type(refusal)(hide_server_variables(str(refusal), contract, options.variables)) from None
        except (Cancelled, BadPeriod):
            raise
        except StudioError as error:
            return History(contract, rules[0].table, errors={rule.measured: str(error) for rule in rules})

    found: list[RuleHistory] = []
    for contract in read:
        rules = [
            rule for rule in contract.rules if _reads_rows(rule) and (only is None or selects(only, contract, rule))
        ]
        for own in group_by(rules, lambda rule: rule.table).values():
            past = of_table(contract, own, choose_source(contract, db, server, options.variables))
            found += [RuleHistory(rule, past) for rule in own]
    if not found:
        raise StudioError("No rule here reads rows, so there is no history.")
    return HistoryReport(tuple(found))


def _reads_rows(rule: Rule) -> bool:
    return bool(rule.table) and not isinstance(rule.measure, m.ColumnType | m.TableShape | m.Unchecked)
