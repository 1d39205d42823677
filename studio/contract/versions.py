"""The versions of ODCS, and what each can say."""

import re
from functools import lru_cache
from typing import NamedTuple


class OdcsVersion(NamedTuple):
    major: int
    minor: int
    patch: int = 0

    def __str__(self) -> str:
        return f"v{self.major}.{self.minor}.{self.patch}"

    @property
    def successors(self) -> tuple["OdcsVersion", ...]:
        """The published versions after this one."""
        return tuple(version for version in PUBLISHED if version > self)

    @property
    def has_relationships(self) -> bool:
        return self >= V3_1

    @property
    def has_ids(self) -> bool:
        """On rules, columns and service levels."""
        return self >= V3_1

    @property
    def has_metrics(self) -> bool:
        """A library rule names one of the standard's `metric`s. Before, it named any tool's `rule`, with any keys."""
        return self >= V3_1

    @property
    def has_time_types(self) -> bool:
        """`timestamp` and `time`. Before, both were a `date`."""
        return self >= V3_1

    @property
    def has_exclusive_limits(self) -> bool:
        """`exclusiveMinimum` holds a limit. Before, it was a flag on `minimum`."""
        return self >= V3_1

    @property
    def has_named_team(self) -> bool:
        """`team` is a mapping with a name. Before, it was the list of members."""
        return self >= V3_1

    @property
    def has_enums(self) -> bool:
        return self >= V3_2


V3_0, V3_0_1, V3_0_2 = OdcsVersion(3, 0), OdcsVersion(3, 0, 1), OdcsVersion(3, 0, 2)
V3_1, V3_2 = OdcsVersion(3, 1), OdcsVersion(3, 2)
PUBLISHED = (V3_0, V3_0_1, V3_0_2, V3_1, V3_2)
LATEST = PUBLISHED[-1]
DEFAULT = V3_1  # of drafts, and of a contract whose `apiVersion` is missing or not of v3 or later


def published_version(written: object) -> OdcsVersion | None:
    """The version with exactly that name, such as `v3.1.0`."""
    return next((version for version in PUBLISHED if str(version) == written), None)


@lru_cache(maxsize=64)
def odcs_version(written: str) -> OdcsVersion:
    """The version to read and write a contract by. Lint is what reports a wrong `apiVersion`."""
    found = re.match(r"v?([0-9]{1,4})\.([0-9]{1,4})(?:\.([0-9]{1,4}))?", written)
    version = OdcsVersion(*(int(part or 0) for part in found.groups())) if found else DEFAULT
    return version if version >= V3_0 else DEFAULT
