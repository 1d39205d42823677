"""ODCS: tables, columns and rules, read from a document and written to it."""

from studio.contract.model import Contract
from studio.contract.read.reader import read_contract
from studio.contract.rule import Rule, Spelling
from studio.contract.tables import Column, Table
from studio.contract.threshold import ZERO, Threshold
