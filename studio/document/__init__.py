"""YAML text with positions, edited by splices and saved safely. Knows nothing of ODCS."""

from studio.document.document import Document
from studio.document.tree import KeyPath
