"""Contract Studio: draft, edit and verify ODCS data contracts."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from studio.api.comparing import compare as compare
    from studio.api.contracts import fix as fix
    from studio.api.contracts import lint as lint
    from studio.api.contracts import load as load
    from studio.api.converting import export as export
    from studio.api.converting import import_ as import_
    from studio.api.drafting import draft as draft
    from studio.api.verifying import gate as gate
    from studio.api.verifying import verify as verify
    from studio.document import Document as Document
    from studio.errors import StudioError as StudioError
    from studio.stream import BatchChecker as BatchChecker
    from studio.verify import Report as Report

# Each public name, and the module that it is imported from on first use.
_PUBLIC = {
    "BatchChecker": "studio.stream",
    "Document": "studio.document",
    "Report": "studio.verify",
    "StudioError": "studio.errors",
    "compare": "studio.api.comparing",
    "draft": "studio.api.drafting",
    "export": "studio.api.converting",
    "fix": "studio.api.contracts",
    "gate": "studio.api.verifying",
    "import_": "studio.api.converting",
    "lint": "studio.api.contracts",
    "load": "studio.api.contracts",
    "verify": "studio.api.verifying",
}
__all__ = list(_PUBLIC)


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in _PUBLIC:
            raise AttributeError(f"module 'studio' has no attribute {name!r}")
        return getattr(import_module(_PUBLIC[name]), name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the subpackage `studio.verify` must not replace the function of that name.
        if not (name in _PUBLIC and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
