"""A value in a document, with what the standard expects of it."""

from dataclasses import dataclass
from typing import Any

from studio.contract.versions import OdcsVersion
from studio.document import Document, KeyPath
from studio.linter.problem import Fix, Level, Problem
from studio.linter.schema.shape import Shape, Subschema, subschema_at


@dataclass(frozen=True)
class LocatedValue:
    document: Document
    version: OdcsVersion
    path: KeyPath
    value: Any
    subschema: Subschema
    shape: Shape

    def problem(
        self, key: str | None, code: str, message: str, fix: Fix | None = None, level: Level = "error"
    ) -> Problem:
        """Returns a problem at one of this mapping's keys or, for None, at the mapping itself."""
        return Problem.at(self.document, self.path if key is None else (*self.path, key), code, message, level, fix)

    def first_version_with(self, key: str) -> OdcsVersion | None:
        """The first later version in which this mapping may have the key."""
        return next((version for version, shape in self.later_shapes() if key in shape.keys), None)

    def later_shapes(self) -> list[tuple[OdcsVersion, Shape]]:
        later = {version: subschema_at(version, self.document.data, self.path) for version in self.version.successors}
        return [(version, subschema.shape(self.value)) for version, subschema in later.items() if subschema]

    def too_new(self, key: str | None, what: str, version: OdcsVersion) -> Problem:
        message = f"{what} needs ODCS {version}, and this contract is {self.version}."
        return self.problem(
            key, "needs-upgrade", message, Fix(f"upgrade the contract to ODCS {version}", upgrade_to=version)
        )
