"""Changing a rule where it stands, so that its comments, its other keys and the order of its lists stay."""

from dataclasses import replace
from typing import Any

from studio.contract import measures as m
from studio.contract.model import Contract
from studio.contract.notes import find_note
from studio.contract.rule import Rule, Spelling
from studio.contract.rule_sql import write_sql
from studio.contract.scopes.scoped_rules import scope_of
from studio.contract.threshold import OPERATOR_SIGNS
from studio.contract.write.add_drop import drop_rule, key_above, place, remove_entry, sla_elements, written_at
from studio.contract.write.placement import Placement, duration_keys, holder_of, placements, quality_body
from studio.document import Document, KeyPath
from studio.document.values import ABSENT, changed
from studio.errors import EditRefused

_BODY_KEYS = ("type", "metric", "rule", "arguments", "validValues", "query")
_LEVEL_PARTS = (("property",), ("value", "unit"), ("valueExt",), ("scheduler", "schedule"))
_VALUE_LISTS = ("validValues", "missingValues")


def change_rule(contract: Contract, old: Rule, new: Rule, document: Document | None = None) -> Document:
    """Rewrite only what differs. A native rule that gains a severity or a tolerance becomes a quality entry."""
    document = document or contract.document
    if not (old.measure.has_threshold or isinstance(old.measure, m.Due)):
        raise EditRefused("This rule has no threshold to change. Press enter to edit it.")
    if old.spelling is Spelling.PRIMARY_KEY:
        raise EditRefused("A primary key has no threshold. Drop it, and add a rule for nulls or duplicates instead.")
    if old.spelling is Spelling.QUALITY and not _becomes_native(contract, document, old, new):
        document = _update_entry(contract, document, old, new)
        return document if old.subject == new.subject else _rehome(contract, document, old, new)
    if len(sla_elements(document, old)) > 1:
        written, document = document.get(old.path), drop_rule(contract, old, document)
        first, *rest = placements(contract, replace(new, spelling=None, id=None), document.data)
        if first.path == old.path[:-1] and isinstance(new.measure, m.Age):
            first = first._replace(value=_level_like(written, first.value, old, new))
        elif isinstance(new.measure, m.Due):
            own = {key: item for key, item in written.items() if key != "id"} | {"element": first.value["element"]}
            first = first._replace(value=_calendar_level_like(own, first.value, old, new))
        return place(document, [first, *rest])
    return _respell(contract, document, old, new)


def _becomes_native(contract: Contract, document: Document, old: Rule, new: Rule) -> bool:
    """A rule that loses its scope does, unless its entry says more than the native spelling could keep."""
    if not scope_of(old) or isinstance(new.measure, m.Query):
        return False
    says_more = document.get(old.path).keys() - {
        *_BODY_KEYS,
        *OPERATOR_SIGNS,
        "unit",
        "dimension",
        "description",
        "severity",
    }
    native = placements(contract, replace(new, spelling=None), document.data)[0].path[-1] != "quality"
    return native and not says_more and old.dimension in (None, new.measure.dimension)


def _update_entry(contract: Contract, document: Document, old: Rule, new: Rule) -> Document:
    path = old.path
    written = document.get(path)
    # SQL that stands for a native rule also says its unit.
    if new.measure != old.measure or ("query" in written and write_sql(old) != write_sql(new)):
        document = _update_body(document, path, _body_like(written, contract, new))
    operator = next((key for key in written if key in OPERATOR_SIGNS), None)
    if new.threshold != old.threshold or (operator is None and new.measure != old.measure):
        if operator:
            document = document.rename((*path, operator), new.threshold.operator)
        document = document.set((*path, new.threshold.operator), new.threshold.written)
        operator = new.threshold.operator
    if new.unit != old.unit:
        unit = None if new.unit == "" or (new.unit == "rows" and "query" in written) else new.unit
        document = _put(document, (*path, "unit"), unit, after=operator)
    if new.description != old.description:
        document = _put(document, (*path, "description"), new.description, before=_first_of(written, _BODY_KEYS))
    for key, was, now in (
        ("severity", old.severity, new.severity),
        ("dimension", old.stated_dimension, new.stated_dimension or old.stated_dimension),
        ("schedule", old.schedule, new.schedule or old.schedule),
    ):
        document = document if was == now else _put(document, (*path, key), now)
    return document


def _body_like(written: dict[str, Any], contract: Contract, rule: Rule) -> dict[str, Any]:
    """A list stays in the spelling that it has, even if that is another version's."""
    measure, arguments = rule.measure, written.get("arguments")
    body = {key: written[key] for key in _BODY_KEYS if key in written}
    if isinstance(measure, m.Invalid) and measure.values is not None and measure.pattern is None:
        if isinstance(arguments, dict) and list(arguments) == ["validValues"]:
            return {**body, "arguments": {"validValues": _ordered_like(arguments["validValues"], measure.values)}}
        if "validValues" in written and arguments is None:
            return {**body, "validValues": _ordered_like(written["validValues"], measure.values)}
    new = quality_body(contract, rule)
    for key in _VALUE_LISTS if isinstance(arguments, dict) else ():
        if key in new.get("arguments", ()):
            new["arguments"][key] = _ordered_like(written["arguments"].get(key), new["arguments"][key])
    return {"type": "library", **new} if written.get("type") == "library" else new


def _update_body(document: Document, path: KeyPath, body: dict[str, Any]) -> Document:
    written = document.get(path)
    first, above = _first_of(written, _BODY_KEYS), None
    for key, value in body.items():
        document = document.set((*path, key), value, after=above, before=first)
        above = key
    for key in _BODY_KEYS:
        document = document.remove((*path, key)) if key in written and key not in body else document
    return document


def _rehome(contract: Contract, document: Document, old: Rule, new: Rule) -> Document:
    home = placements(contract, replace(new, spelling=Spelling.QUALITY), document.data)[0].path
    return document if home == old.path[:-1] else _move(document, old.path, home, append=True)


def _respell(contract: Contract, document: Document, old: Rule, new: Rule) -> Document:
    """The old rule's entry becomes the new one's, wherever that belongs."""
    holder, written = holder_of(old.path), document.get(old.path)
    own, *others = written_at(contract, old, document)
    without = document.data
    for path in (own, *others):
        without = changed(without, path, ABSENT)
    first, *rest = placements(contract, replace(new, spelling=None, id=new.id or old.id), without)
    stays = first.append and first.path == own[:-1]
    value = _inheriting(first, stays, old, new, written)
    if old.spelling is Spelling.ENUM and first.path != own:
        return _enum_to_quality(document, old, first, value, others)
    if stays or first.path == own:
        document = document.set(own, value)
    elif not first.append and first.path[:-1] == own[:-1]:
        # v3.0's `exclusiveMinimum: false`, or the like, may hold the name.
        document = document.remove(first.path) if document.get(first.path) is False else document
        document = document.rename(own, str(first.path[-1])).set(first.path, value)
    else:
        document = _move(document, own, first.path, first.append)
        document = document.set((*first.path, len(document.get(first.path)) - 1) if first.append else first.path, value)
    note = find_note(old, document.get(holder))
    for path in others:
        wanted = next((each for each in rest if each.path == (path[:-1] if each.append else path)), None)
        if wanted:
            document = document.set(path, {**document.get(path), **wanted.value} if path[-1] == note else wanted.value)
            rest.remove(wanted)
        elif document.get(path, ABSENT) is not ABSENT:
            document = remove_entry(document, path)
    return place(document, rest)


def _inheriting(new_place: Placement, stays: bool, old: Rule, new: Rule, written: Any) -> Any:
    """The new entry, with all that the old one said and the rule model does not."""
    value = new_place.value
    if old.spelling is Spelling.ENUM and isinstance(new.measure, m.Invalid) and new.measure.values is not None:
        entries = {_identity(each.get("value") if isinstance(each, dict) else each): each for each in written}
        values = _ordered_like([item for _, item in entries], new.measure.values)
        if new_place.append:
            return changed(value, ("arguments", "validValues") if "arguments" in value else ("validValues",), values)
        bare = not any(isinstance(each, dict) for each in written)
        return [entries.get(_identity(item), item if bare else {"value": item}) for item in values]
    if isinstance(written, list) and isinstance(value, list):
        return _ordered_like(written, value)
    if not (isinstance(written, dict) and isinstance(value, dict)):
        return value
    if stays and isinstance(new.measure, m.Due):
        return _calendar_level_like(written, value, old, new)
    if not stays:
        kept = {key: written[key] for key in ("scheduler", "customProperties", "tags") if key in written}
        extra = [{"property": key, "value": written[key]} for key in ("driver", "valueExt") if key in written]
        return {**value, **kept, **({"customProperties": [*kept.get("customProperties", []), *extra]} if extra else {})}
    if old.spelling is Spelling.SLA:
        value = _level_like(written, value, old, new)
    differ = ["description"] if new.description != old.description else []
    if new.measure != old.measure:
        differ += [key for key in value if key != "property" or type(new.measure) is not type(old.measure)]
    if (new.threshold, new.unit) != (old.threshold, old.unit):
        differ += ["value"] if new.unit == old.unit and not isinstance(written.get("value"), str) else ["value", "unit"]
    merged = {**written, **{key: value.get(key) for key in differ}}
    return {key: item for key, item in merged.items() if item is not None or key not in differ}


def _level_like(written: dict[str, Any], entry: dict[str, Any], old: Rule, new: Rule) -> dict[str, Any]:
    """A service level keeps its name, such as `latency`, and the form of its value."""
    name = written["property"] if type(new.measure) is type(old.measure) else entry["property"]
    head = {key: entry[key] for key in ("id",) if key in entry} | {"property": name}
    spelled = head | duration_keys(new, like=written.get("value"))
    return spelled | {key: item for key, item in entry.items() if key not in spelled and key != "unit"}


def _calendar_level_like(written: dict[str, Any], entry: dict[str, Any], old: Rule, new: Rule) -> dict[str, Any]:
    """Only the keys whose meaning changed are written anew."""
    was, now = (each.measure.as_level() if isinstance(each.measure, m.Due) else {} for each in (old, new))
    differ = [key for keys in _LEVEL_PARTS if any(was.get(each) != now.get(each) for each in keys) for key in keys]
    differ += ["element"] * (old.subject != new.subject) + ["description"] * (old.description != new.description)
    merged = written | {key: entry.get(key) for key in differ}
    return {key: item for key, item in merged.items() if item is not None or key not in differ}


def _enum_to_quality(document: Document, old: Rule, new: Placement, entry: Any, notes: list[KeyPath]) -> Document:
    """A quality entry has no labels, so an enum that has any, or comments, is kept whole in its `customProperties`."""
    for path in notes:
        document = remove_entry(document, path)
    plain = all(not isinstance(each, dict) or len(each) == 1 for each in document.get(old.path))
    if plain and "#" not in (document.written(old.path) or ""):
        document = _move(document, old.path, new.path, new.append)
        return document.set((*new.path, len(document.get(new.path)) - 1) if new.append else new.path, entry)
    if not new.append:
        raise EditRefused("This change would lose the labels or comments of `enum`. Drop it, and add a new rule.")
    document = place(document, [new._replace(value={**entry, "customProperties": [{"property": "enum"}]})])
    return document.move(old.path, (*new.path, len(document.get(new.path)) - 1, "customProperties", 0, "value"))


def _move(document: Document, path: KeyPath, target: KeyPath, append: bool) -> Document:
    """A list or mapping that this empties goes too, unless a comment would go with it."""
    group = path[:-1] if holder_of(path) != path[:-1] and len(document.get(path[:-1])) == 1 else None
    is_new = document.get(target, ABSENT) is ABSENT
    if is_new and append and group and isinstance(path[-1], int):
        return document.move(group, target, after=key_above(document, target))
    if not is_new and not append:
        document = document.remove(target)
    target = (*target, len(document.get(target) or [])) if append else target
    if not document.get(target[:-1]):
        document = document.set(target[:-1], None, after=key_above(document, target[:-1]))
    document = document.move(path, target, after=key_above(document, target))
    emptied = group and not document.get(group) and "#" not in (document.entry_text(group) or "")
    return document.remove(group) if group and emptied else document


def _put(document: Document, path: KeyPath, value: Any, **beside: str | None) -> Document:
    if value is not None:
        return document.set(path, value, **beside)
    return document if document.get(path, ABSENT) is ABSENT else document.remove(path)


def _first_of(mapping: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((key for key in mapping if key in keys), None)


def _ordered_like(written: Any, values: Any) -> list[Any]:
    """The values that stay, in the author's order, and then the new ones. A listed null always stays."""
    old = {_identity(each): each for each in written} if isinstance(written, list) else {}
    wanted = {_identity(each): each for each in values if each is not None or not old}
    return [each for key, each in old.items() if key in wanted or each is None] + [
        each for key, each in wanted.items() if key not in old
    ]


def _identity(value: Any) -> tuple[bool, Any]:
    """`true` is not `1`."""
    return isinstance(value, bool), value
