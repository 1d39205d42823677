"""What is open: contracts with their undo history, the database, and kept measurements."""

from studio.workspace.open_contract import OpenContract
from studio.workspace.rule_rows import RuleRow
from studio.workspace.workspace import Workspace

__all__ = ["OpenContract", "RuleRow", "Workspace"]
