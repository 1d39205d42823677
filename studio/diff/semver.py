"""The semantic version that a bump calls for."""

from semver import Version

from studio.contract.measures.base import Bump


def read_version(text: str | None) -> Version | None:
    """`1.2`, `3` and `v1.2.0` are read too."""
    try:
        return Version.parse((text or "").strip().removeprefix("v"), optional_minor_and_patch=True)
    except ValueError:
        return None


def next_version(old: str | None, bump: Bump) -> str | None:
    """None when the old one is not a semantic version. The release that a pre-release leads to may be enough."""
    version = read_version(old)
    if old is None or version is None:
        return None
    if bump is Bump.NONE:
        return old
    return ("v" if old.strip().startswith("v") else "") + str(version.next_version(bump.value))


def is_high_enough(old: str | None, new: str | None, bump: Bump) -> bool:
    """A pre-release of the version that is called for will do."""
    before, after, needed = read_version(old), read_version(new), read_version(next_version(old, bump))
    if before is None or needed is None:
        # Versions such as dates have no parts to bump, so any other one will do.
        return bump is Bump.NONE or new not in (old, None)
    if after is None or after < before:
        return False
    return bump is Bump.NONE or (after > before and after.finalize_version() >= needed)
