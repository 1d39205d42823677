"""Reading and writing a contract's owner, contact and purpose, in any ODCS version."""

from typing import NamedTuple

from studio.contract import Contract
from studio.contract.mappings import entries_of, mapping_of, text_of
from studio.contract.write.add_drop import key_above
from studio.document import Document, KeyPath
from studio.document.values import ABSENT
from studio.workspace.forms import with_value


class Ownership(NamedTuple):
    team: str
    contact: str  # the member whose role is owner
    purpose: str


def has_team_name(contract: Contract) -> bool:
    """Before v3.1.0, `team` is the list of members itself, and the owning team is one of them."""
    team = contract.settings.get("team")
    return not (isinstance(team, list) or (not team and not contract.standard.has_named_team))


def ownership_of(contract: Contract) -> Ownership:
    path = _owning_member(contract)
    member = (path and text_of(contract.document.get(path), "username")) or ""
    purpose = " ".join((text_of(mapping_of(contract.settings, "description"), "purpose") or "").split())
    if not has_team_name(contract):
        return Ownership(member, "", purpose)
    return Ownership(text_of(mapping_of(contract.settings, "team"), "name") or "", member, purpose)


def with_ownership(contract: Contract, new: Ownership) -> Document:
    """Write the fields that changed, and remove those that are now empty."""
    old, document, named = ownership_of(contract), contract.document, has_team_name(contract)
    if new.purpose != old.purpose:
        document = with_value(document, ("description", "purpose"), new.purpose or ABSENT)
    # A new `team` goes near the top, where readers look for it.
    above = key_above(document, ("servers",))
    if named and new.team and new.team != old.team:
        document = document.set(("team", "name"), new.team, after=above, before="members")
    member, was = (new.contact, old.contact) if named else (new.team, old.team)
    members, path = members_path(contract), _owning_member(contract)
    if member != was and path:
        document = document.set((*path, "username"), member) if member else with_value(document, path, ABSENT)
    elif member != was and document.get(members):
        document = document.append(members, {"username": member, "role": "owner"})
    elif member != was:
        document = document.set(members, [{"username": member, "role": "owner"}], after=above)
    return with_value(document, ("team", "name"), ABSENT) if named and old.team and not new.team else document


def members_path(contract: Contract) -> KeyPath:
    return ("team", "members") if has_team_name(contract) else ("team",)


def _owning_member(contract: Contract) -> KeyPath | None:
    members = members_path(contract)
    parent = mapping_of(contract.settings, "team") if has_team_name(contract) else contract.settings
    for index, member in entries_of(parent, str(members[-1])):
        if (text_of(member, "role") or "").casefold() == "owner" and not member.get("dateOut"):
            return (*members, index)
    return None
