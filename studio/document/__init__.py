"""YAML text with positions, edited by splices and saved safely. Knows nothing of ODCS."""

from studio.document.document import Document, DuplicateKey
from studio.document.lines import Position
from studio.document.syntax_errors import YamlError
from studio.document.tree import KeyPath

__all__ = ["Document", "DuplicateKey", "KeyPath", "Position", "YamlError"]
