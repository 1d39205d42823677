"""The app's state and policy: open contracts, the selection, databases, measurements, git and recovery."""

from studio.workspace.open_contract import OpenContract
from studio.workspace.rule_rows import RuleRow
from studio.workspace.workspace import Workspace
