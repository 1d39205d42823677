"""ODCS: tables, columns and rules, read from a document and written to it."""

from studio.contract.model import Column, Contract, Table
from studio.contract.reading import read_contract
from studio.contract.rule import ZERO, Rule, Spelling, Threshold

__all__ = ["ZERO", "Column", "Contract", "Rule", "Spelling", "Table", "Threshold", "read_contract"]
