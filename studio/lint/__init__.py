"""Problems in a contract: against the standard's schema, and of meaning."""

from studio.lint.checking import lint, lint_contract
from studio.lint.problem import Fix, Problem

__all__ = ["Fix", "Problem", "lint", "lint_contract"]
