"""A value in a document, with what the standard expects of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from studio.contract.versions import OdcsVersion, odcs_version
from studio.document import Document, KeyPath
from studio.linter.problem import Fix, Level, Problem, upgrading
from studio.linter.schema.shape import Place, Shape, place_at
from studio.linter.schema.standard import newer_than


@dataclass(frozen=True)
class Spot:
    document: Document
    version: str
    path: KeyPath
    value: Any
    place: Place
    shape: Shape

    @property
    def standard(self) -> OdcsVersion:
        return odcs_version(self.version)

    def problem(
        self, key: str | None, code: str, message: str, fix: Fix | None = None, level: Level = "error"
    ) -> Problem:
        """At one of this mapping's keys, or at the mapping itself."""
        return Problem.at(self.document, self.path if key is None else (*self.path, key), code, message, level, fix)

    def first_version_with(self, key: str) -> str | None:
        """The first later version in which this mapping may have the key."""
        return next((version for version, shape in self.later_shapes() if key in shape.keys), None)

    def later_shapes(self) -> list[tuple[str, Shape]]:
        places = ((version, place_at(version, self.document.data, self.path)) for version in newer_than(self.version))
        return [(version, place.shape(self.value)) for version, place in places if place]

    def too_new(self, key: str | None, what: str, version: str) -> Problem:
        message = f"{what} needs ODCS {version}, and this contract is {self.version}."
        return self.problem(key, "needs-upgrade", message, upgrading(version))
