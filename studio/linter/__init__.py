"""Problems in a contract: against the standard's schema, and of meaning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from studio.linter.problem import Fix, Problem

if TYPE_CHECKING:
    from studio.linter.run import lint, lint_contract

__all__ = ["Fix", "Problem", "lint", "lint_contract"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # The checks load on first use, after the app's first paint.
        if name not in __all__:
            raise AttributeError(name)
        return getattr(import_module("studio.linter.run"), name)
