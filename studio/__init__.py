"""Contract Studio: draft, edit and verify ODCS data contracts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from studio.api.comparisons import compare as compare
    from studio.api.contracts import fix as fix
    from studio.api.contracts import lint as lint
    from studio.api.contracts import load as load
    from studio.api.conversions import export as export
    from studio.api.conversions import import_ as import_
    from studio.api.drafts import draft as draft
    from studio.api.histories import history as history
    from studio.api.verifications import gate as gate
    from studio.api.verifications import verify as verify
    from studio.document import Document as Document
    from studio.errors import StudioError as StudioError
    from studio.stream.check.checker import BatchChecker as BatchChecker
    from studio.verification import Report as Report

# Each public name, and the module that it is imported from on first use.
_PUBLIC = {
    "BatchChecker": "studio.stream.check.checker",
    "Document": "studio.document",
    "Report": "studio.verification",
    "StudioError": "studio.errors",
    "compare": "studio.api.comparisons",
    "draft": "studio.api.drafts",
    "export": "studio.api.conversions",
    "fix": "studio.api.contracts",
    "gate": "studio.api.verifications",
    "history": "studio.api.histories",
    "import_": "studio.api.conversions",
    "lint": "studio.api.contracts",
    "load": "studio.api.contracts",
    "verify": "studio.api.verifications",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'studio' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
