"""One revision of a contract's text, with its parsed contract and lint problems."""

from dataclasses import dataclass, field
from functools import cached_property

from studio.contract import Contract, read_contract
from studio.document import Document
from studio.linter import Problem


@dataclass(frozen=True)
class Revision:
    """Immutable and parsed lazily, so a worker may do the parsing."""

    document: Document
    earlier: Contract | None = field(default=None, compare=False, repr=False)  # its unchanged parts are reused

    def followed_by(self, document: Document) -> "Revision":
        read = self.__dict__.get("contract")
        return Revision(document, read if read and read.tables else self.earlier)

    @cached_property
    def contract(self) -> Contract:
        return read_contract(self.document, self.earlier)

    @cached_property
    def problems(self) -> list[Problem]:
        from studio.linter.run import lint_contract  # loads after the app's first paint

        return lint_contract(self.contract)

    @property
    def is_linted(self) -> bool:
        return "problems" in self.__dict__
