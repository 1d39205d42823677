"""Reports settings at the wrong level or in another format's section, with fixes that move them."""

from studio.contract.versions import V3_0, odcs_version
from studio.document import Document, KeyPath
from studio.linter.fixes.old_rules import ARGUMENTS
from studio.linter.fixes.root_rules import root_rules_fix
from studio.linter.fixes.service_levels import service_levels_fix
from studio.linter.guesses import normalize
from studio.linter.message_words import a_or_an, noun, shown
from studio.linter.problem import Fix, Problem, next_item, prefixes
from studio.linter.schema.located_value import LocatedValue
from studio.linter.schema.shape import Shape, subschema_at

_GROUPS = ("logicalTypeOptions", "description", "price")
_INFO = {"title": ("name",), "description": ("description", "purpose")}
_HOMES = {"table": ("schema", 0), "column": ("schema", 0, "properties", 0)}
_RULE = ("schema", 0, "quality", 0)


def misplaced_key(node: LocatedValue, key: str) -> Problem | None:
    found = _foreign_section(node, key) or _too_shallow(node, key) or _too_deep(node, key) or _wrong_element(node, key)
    return node.problem(key, "misplaced", *found) if found else None


def custom_property_fix(node: LocatedValue, key: str) -> Fix | None:
    """Moves a key to the nearest `customProperties`. It is a guess, since the key may have been meant as a rule."""
    holder = next(
        (path for path in _mappings_around(node, node.path) if _shape(node, path).keys.get("customProperties")), None
    )
    if holder is None:
        return None
    name = ".".join(map(str, (*node.path[len(holder) :], key)))
    title = f"keep {shown(key)} in `customProperties`"
    return Fix(title, lambda edited: _to_custom(edited, (*node.path, key), holder, name), guess=True, sets_aside=True)


def _to_custom(document: Document, path: KeyPath, holder: KeyPath, name: str) -> Document:
    item = next_item(document, (*holder, "customProperties"))
    return document.insert(item, {"property": name}).move(path, (*item, "value"))


def _shape(node: LocatedValue, path: KeyPath) -> Shape:
    place = subschema_at(node.version, node.document.data, path)
    value = node.document.get(path)
    return place.shape(value if isinstance(value, dict) else {}) if place else Shape()


def _mappings_around(node: LocatedValue, path: KeyPath) -> list[KeyPath]:
    """Returns the paths of the mappings that contain a path, the innermost first."""
    return [each for each in reversed(prefixes(path)) if isinstance(node.document.get(each), dict)]


def _move_fix(node: LocatedValue, key: str, target: KeyPath, where: str, *, guess: bool = False) -> Fix | None:
    document, path = node.document, (*node.path, key)
    if not isinstance(document.get(target[:-1]) or {}, dict) or document.get(target) is not None:
        return None

    def edit(edited: Document) -> Document:
        moved = edited.move(path, target)
        return moved.remove(node.path) if moved.get(node.path) == {} else moved

    return Fix(f"move `{key}` {where}", edit, guess=guess)


def _foreign_section(node: LocatedValue, key: str) -> tuple[str, Fix | None] | None:
    value, place = node.value[key], noun(node.path)
    match place, normalize(key):
        case "contract", "quality":
            message = "`quality` belongs under a table or a column, not at the top of the file."
            return message, root_rules_fix(node.document, key)
        case "contract", "sla" | "slas" | "servicelevel" | "servicelevels":
            message = f"ODCS has no `{key}`. Service levels are `slaProperties`, each a `property` and a `value`."
            return message, service_levels_fix(node.document, key)
        case "contract", "info" if isinstance(value, dict):
            return "ODCS has no `info`. Its settings belong at the top of the file.", _info_fix(node.document)
        case "contract", "owner" if isinstance(value, str):
            return "The owner belongs in `team`.", _owner_fix(node.document, key)
        case "contract" | "team", "contact" if isinstance(value, str):
            fix = Fix("move `contact` to `support`", lambda document: _to_support(document, (*node.path, key)))
            return "A contact belongs in `support`, as a channel.", fix
        case "column", "nullable" | "isnullable" if isinstance(value, bool):
            path, required = (*node.path, key), (*node.path, "required")
            title = f"write `{key}` as `required: {str(not value).lower()}`"
            fix = Fix(title, lambda document: document.rename(path, "required").set(required, not value))
            message = f"`{key}` is not a column setting. Write `required: {str(not value).lower()}`."
            return message, None if "required" in node.value else fix
        case "relationship", "from":
            return "A column's relationship starts from that column, so it has no `from`.", None
    return None


def _too_shallow(node: LocatedValue, key: str) -> tuple[str, Fix | None] | None:
    groups = node.subschema.widest.keys
    group = next((name for name in _GROUPS if name in groups and key in groups[name].widest.keys), None)
    if key in ARGUMENTS and "arguments" in node.shape.keys:
        group = "arguments"
    if group is None:
        return None
    return f"`{key}` belongs under `{group}`.", _move_fix(node, key, (*node.path, group, key), f"under `{group}`")


def _too_deep(node: LocatedValue, key: str) -> tuple[str, Fix | None] | None:
    parent = next(iter(_mappings_around(node, node.path[:-1])), None) if node.path else None
    if parent is None or key not in _shape(node, parent).keys:
        return None
    # A whole section, or a key inside a group, is surely indented by mistake. A column's own `status` may not be.
    slipped = isinstance(node.path[-1], str) or isinstance(node.value[key], dict | list)
    if not slipped and key in node.document.get(parent):
        return None
    where = f"to the {noun(parent)}" if parent else "to the top of the file"
    fix = _move_fix(node, key, (*parent, key), where, guess=not slipped)
    return f"`{key}` is a setting of the {noun(parent)}, so it is indented too far.", fix


def _wrong_element(node: LocatedValue, key: str) -> tuple[str, Fix | None] | None:
    """A table's or column's setting written further out, or a rule's setting outside any rule."""
    place = noun(node.path)
    homes = {"contract": ("table", "column"), "table": ("column",)}.get(place, ())
    for home in homes:
        standard = subschema_at(node.version, None, _HOMES[home])
        if standard and key in standard.shape({"logicalType": ""}).keys:
            return f"`{key}` belongs under {a_or_an(home)}, not under the {place}.", None
    if place in _HOMES and (key in ("metric", "query") or key.startswith("must")):
        rule = subschema_at(node.version, None, _RULE)
        if rule and key in rule.widest.keys:
            return f"`{key}` belongs in a rule, as an item of `quality`.", None
    return None


def _to_team(document: Document, path: KeyPath) -> Document:
    """Moves an owner to the team's name or, before v3.1.0, to a member."""
    team = document.get(("team",))
    if isinstance(team, list) or (team is None and not odcs_version(str(document.get(("apiVersion",)))).has_named_team):
        member = ("team", len(team or ()))
        return document.append(("team",), {"role": "owner"}).move(path, (*member, "username"))
    return document.move(path, ("team", "name"))


def _owner_fix(document: Document, key: str) -> Fix | None:
    named = document.get(("team", "name")) is not None
    return None if named else Fix(f"move `{key}` to `team`", lambda edited: _to_team(edited, (key,)))


def _to_support(document: Document, path: KeyPath) -> Document:
    contact = document.get(path)
    is_address = "@" in contact[1:] and "/" not in contact and " " not in contact
    channel = {"channel": contact}
    if "://" in contact:
        channel["url"] = contact
    elif is_address:
        channel |= {"tool": "email", "url": f"mailto:{contact.removeprefix('mailto:')}"}
    return document.remove(path).append(("support",), channel)


def _info_fix(document: Document) -> Fix:
    def edit(edited: Document) -> Document:
        above = "info"
        for key, value in edited.get(("info",)).items():
            path, target = ("info", key), _INFO.get(key, (key,))
            known = subschema_at(V3_0, None, target) is not None
            if key == "owner" and isinstance(value, str) and edited.get(("team", "name")) is None:
                edited = _to_team(edited, path)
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
