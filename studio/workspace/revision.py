"""One state of a contract's text, with all that is read from it."""

from dataclasses import dataclass
from functools import cached_property

from studio.contract import Contract, read_contract
from studio.document import Document
from studio.lint import Problem, lint_contract


@dataclass(frozen=True)
class Revision:
    """Immutable and read lazily, so a worker may do the reading."""

    document: Document

    @cached_property
    def contract(self) -> Contract:
        return read_contract(self.document)

    @cached_property
    def problems(self) -> list[Problem]:
        return lint_contract(self.contract)

    @property
    def is_linted(self) -> bool:
        return "problems" in self.__dict__
