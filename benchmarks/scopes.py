"""What scoped rules and history cost beside a plain run on PostgreSQL, as whole processes."""

import argparse
import json
import sys

from benchmarks.harness import STUDIO, process, report, side_by_side
from benchmarks.orders import bench
from studio.contract import read_contract
from studio.document import Document
from tests.support.rule_form import typed_rule, with_rules

# As typed in the form.
SCOPED = {
    "paid_have_customers": (("nulls", "customer_id"), {"threshold": "1%", "where": "status = 'paid'"}),
    "euro_amounts": ((">=", "amount", "0"), {"where": "currency = 'EUR'"}),
    "shipped_average": (("statistic", "amount", "average"), {"threshold": "400..600", "where": "status = 'shipped'"}),
    "daily_customers": (("nulls", "customer_id"), {"threshold": "1%", "over": "yesterday"}),
    "daily_rows": (("rowCount",), {"threshold": ">= 10", "over": "yesterday"}),
    "daily_references": (("unique", "order_ref"), {"over": "yesterday"}),
    "weekly_statuses": (("list", "status", "pending, paid, shipped, refunded"), {"over": "7 days"}),
    "recent_quantities": (("<=", "quantity", "9"), {"over": "6 hours"}),
    "country_customers": (("nulls", "customer_id"), {"threshold": "1%", "each": "country"}),
    "country_daily_rows": (("rowCount",), {"threshold": ">= 1", "each": "country", "over": "yesterday"}),
}
RUN, WITH_SCOPES, HISTORY, SCOPED_HISTORY = "verify", "verify, ten scoped rules more", "history", "history, with those"


def with_scoped_rules(made):
    plain = read_contract(Document(made.contract.read_text()))
    rules = {name: typed_rule(plain, *typed, **scope) for name, (typed, scope) in SCOPED.items()}
    (path := made.folder / "scoped.odcs.yaml").write_text(with_rules(plain, rules).document.text)
    return path


def studio(made, command, contract):
    written = made.folder / "studio.json"
    finished = process(*STUDIO, command, contract, "--db", made.url, "--format", "json", "-o", written)
    if finished.status > 1:
        sys.exit(f"studio could not {command} {contract}:\n{finished.output}")
    return json.loads(written.read_text())


def require_same_values(results, rules):
    """Yesterday's entry for a daily rule is what `verify` says today."""
    today = {result["id"]: result["value"] for result in results}
    if short := [rule["id"] for rule in rules if len(rule["days"]) != 90]:
        sys.exit(f"These have no history of 90 days: {short}")
    last = {rule["id"]: rule["days"][-1]["value"] for rule in rules}
    if differ := [name for name in SCOPED if ("daily" in name or "weekly" in name) and last[name] != today[name]]:
        sys.exit(f"History and verify differ on {differ}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--rows", type=int, default=2_000_000, help="orders")
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each, after one to warm up")
    options = parser.parse_args()
    with bench(options.rows) as made:
        scoped, found = with_scoped_rules(made), {}
        commands = {
            RUN: ("verify", made.contract),
            WITH_SCOPES: ("verify", scoped),
            HISTORY: ("history", made.contract),
            SCOPED_HISTORY: ("history", scoped),
        }
        runs = {name: lambda name=name: found.update({name: studio(made, *commands[name])}) for name in commands}
        medians = side_by_side(runs, options.rounds)
    require_same_values(found[WITH_SCOPES]["results"], found[SCOPED_HISTORY]["rules"])
    report(f"orders, {options.rows:,} rows", medians, RUN)
    for name, beside, goal in ((WITH_SCOPES, RUN, 4 / 3), (HISTORY, RUN, 2), (SCOPED_HISTORY, WITH_SCOPES, 2)):
        print(f"  {name}: {medians[name] / medians[beside]:.2f}× {beside}; the goal is at most {goal:.2f}×")


if __name__ == "__main__":
    main()
