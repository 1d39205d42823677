"""Mistakes that the schema allows. Each check is a function from a contract to its problems."""

from collections.abc import Iterator

from studio.contract import Contract
from studio.contract.measures import Broken
from studio.lint.problem import Problem


def rules_that_cannot_run(contract: Contract) -> Iterator[Problem]:
    for rule in contract.rules:
        if isinstance(rule.measure, Broken):
            yield Problem.at(contract.document, rule.path, "broken-rule", rule.measure.reason)


CHECKS = (rules_that_cannot_run,)
