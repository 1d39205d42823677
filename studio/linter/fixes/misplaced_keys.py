"""Settings that stand in the wrong place or in another format's section, and the moves that put them right."""


from studio.contract.versions import (
    V3_0,
    odcs_version,
)
from studio.document import Document, KeyPath
from studio.linter.fixes.old_rules import ARGUMENTS
from studio.linter.fixes.root_rules import moving_root_rules
from studio.linter.fixes.service_levels import unpacking_service_levels
from studio.linter.guesses import folded
from studio.linter.message_words import a, noun, shown
from studio.linter.problem import Fix, Problem, next_item, prefixes
from studio.linter.schema.located_value import LocatedValue
from studio.linter.schema.shape import Shape, subschema_at

_GROUPS = ("logicalTypeOptions", "description", "price")
_INFO = {"title": ("name",), "description": ("description", "purpose")}
_HOMES = {"table": ("schema", 0), "column": ("schema", 0, "properties", 0)}
_RULE = ("schema", 0, "quality", 0)


def misplaced_key(spot: LocatedValue, key: str) -> Problem | None:
    found = _foreign_section(spot, key) or _too_shallow(spot, key) or _too_deep(spot, key) or _far_off(spot, key)
    return spot.problem(key, "misplaced", *found) if found else None


def keeping_as_custom(spot: LocatedValue, key: str) -> Fix | None:
    """Into the nearest `customProperties`. A guess, since the key may have been meant as a promise."""
    holder = next(
        (path for path in _mappings_around(spot, spot.path) if _shape(spot, path).keys.get("customProperties")), None
    )
    if holder is None:
        return None
    name = ".".join(map(str, (*spot.path[len(holder) :], key)))
    title = f"keep {shown(key)} in `customProperties`"
    return Fix(title, lambda edited: _to_custom(edited, (*spot.path, key), holder, name), guess=True, sets_aside=True)


def _to_custom(document: Document, path: KeyPath, holder: KeyPath, name: str) -> Document:
    item = next_item(document, (*holder, "customProperties"))
    return document.insert(item, {"property": name}).move(path, (*item, "value"))


def _shape(spot: LocatedValue, path: KeyPath) -> Shape:
    place = subschema_at(spot.version, spot.document.data, path)
    value = spot.document.get(path)
    return place.shape(value if isinstance(value, dict) else {}) if place else Shape()


def _mappings_around(spot: LocatedValue, path: KeyPath) -> list[KeyPath]:
    """From the path outwards."""
    return [each for each in reversed(prefixes(path)) if isinstance(spot.document.get(each), dict)]


def _moving(spot: LocatedValue, key: str, target: KeyPath, where: str, *, guess: bool = False) -> Fix | None:
    document, path = spot.document, (*spot.path, key)
    if not isinstance(document.get(target[:-1]) or {}, dict) or document.get(target) is not None:
        return None

    def edit(edited: Document) -> Document:
        moved = edited.move(path, target)
        return moved.remove(spot.path) if moved.get(spot.path) == {} else moved

    return Fix(f"move `{key}` {where}", edit, guess=guess)


def _foreign_section(spot: LocatedValue, key: str) -> tuple[str, Fix | None] | None:
    value, place = spot.value[key], noun(spot.path)
    match place, folded(key):
        case "contract", "quality":
            message = "`quality` belongs under a table or a column, not at the top of the file."
            return message, moving_root_rules(spot.document, key)
        case "contract", "sla" | "slas" | "servicelevel" | "servicelevels":
            message = f"ODCS has no `{key}`. Service levels are `slaProperties`, each a `property` and a `value`."
            return message, unpacking_service_levels(spot.document, key)
        case "contract", "info" if isinstance(value, dict):
            return "ODCS has no `info`. Its settings belong at the top of the file.", _unpacking_info(spot.document)
        case "contract", "owner" if isinstance(value, str):
            return "The owner belongs in `team`.", _naming_the_team(spot.document, key)
        case "contract" | "team", "contact" if isinstance(value, str):
            fix = Fix("move `contact` to `support`", lambda document: _to_support(document, (*spot.path, key)))
            return "A contact belongs in `support`, as a channel.", fix
        case "column", "nullable" | "isnullable" if isinstance(value, bool):
            path, required = (*spot.path, key), (*spot.path, "required")
            title = f"write `{key}` as `required: {str(not value).lower()}`"
            fix = Fix(title, lambda document: document.rename(path, "required").set(required, not value))
            message = f"`{key}` is not a column setting. Write `required: {str(not value).lower()}`."
            return message, None if "required" in spot.value else fix
        case "relationship", "from":
            return "A column's relationship starts from that column, so it has no `from`.", None
    return None


def _too_shallow(spot: LocatedValue, key: str) -> tuple[str, Fix | None] | None:
    groups = spot.place.widest.keys
    group = next((name for name in _GROUPS if name in groups and key in groups[name].widest.keys), None)
    if key in ARGUMENTS and "arguments" in spot.shape.keys:
        group = "arguments"
    if group is None:
        return None
    return f"`{key}` belongs under `{group}`.", _moving(spot, key, (*spot.path, group, key), f"under `{group}`")


def _too_deep(spot: LocatedValue, key: str) -> tuple[str, Fix | None] | None:
    parent = next(iter(_mappings_around(spot, spot.path[:-1])), None) if spot.path else None
    if parent is None or key not in _shape(spot, parent).keys:
        return None
    # A column's own `status` or a rule's `name` is no slip of the indent, but a whole section or a flag in a group is.
    slipped = isinstance(spot.path[-1], str) or isinstance(spot.value[key], dict | list)
    if not slipped and key in spot.document.get(parent):
        return None
    where = f"to the {noun(parent)}" if parent else "to the top of the file"
    fix = _moving(spot, key, (*parent, key), where, guess=not slipped)
    return f"`{key}` is a setting of the {noun(parent)}, so it is indented too far.", fix


def _far_off(spot: LocatedValue, key: str) -> tuple[str, Fix | None] | None:
    """A table's or a column's setting above its home, or a rule's outside any rule."""
    place = noun(spot.path)
    homes = {"contract": ("table", "column"), "table": ("column",)}.get(place, ())
    for home in homes:
        standard = subschema_at(spot.version, None, _HOMES[home])
        if standard and key in standard.shape({"logicalType": ""}).keys:
            return f"`{key}` belongs under {a(home)}, not under the {place}.", None
    if place in _HOMES and (key in ("metric", "query") or key.startswith("must")):
        rule = subschema_at(spot.version, None, _RULE)
        if rule and key in rule.widest.keys:
            return f"`{key}` belongs in a rule, as an item of `quality`.", None
    return None


def _team(document: Document, path: KeyPath) -> Document:
    """An owner is a team's name, and before v3.1.0 a member's."""
    team = document.get(("team",))
    if isinstance(team, list) or (team is None and not odcs_version(str(document.get(("apiVersion",)))).has_named_team):
        member = ("team", len(team or ()))
        return document.append(("team",), {"role": "owner"}).move(path, (*member, "username"))
    return document.move(path, ("team", "name"))


def _naming_the_team(document: Document, key: str) -> Fix | None:
    named = document.get(("team", "name")) is not None
    return None if named else Fix(f"move `{key}` to `team`", lambda edited: _team(edited, (key,)))


def _to_support(document: Document, path: KeyPath) -> Document:
    contact = document.get(path)
    is_address = "@" in contact[1:] and "/" not in contact and " " not in contact
    channel = {"channel": contact}
    if "://" in contact:
        channel["url"] = contact
    elif is_address:
        channel |= {"tool": "email", "url": f"mailto:{contact.removeprefix('mailto:')}"}
    return document.remove(path).append(("support",), channel)


def _unpacking_info(document: Document) -> Fix:
    def edit(edited: Document) -> Document:
        above = "info"
        for key, value in edited.get(("info",)).items():
            path, target = ("info", key), _INFO.get(key, (key,))
            known = subschema_at(V3_0, None, target) is not None
            if key == "owner" and isinstance(value, str) and edited.get(("team", "name")) is None:
                edited = _team(edited, path)
            elif key == "contact" and isinstance(value, str):
                edited = _to_support(edited, path)
            elif known and edited.get(target[:1]) is None:
                edited, above = edited.move(path, target, after=above), target[0]
            elif edited.get(target) == value:
                edited = edited.remove(path)
            else:
                edited = _to_custom(edited, path, (), key)
        return edited.remove(("info",))

    return Fix(f"move {', '.join(f'`{key}`' for key in document.get(('info',)))} out of `info`", edit)
