"""Completions for the keys, values and names at the YAML cursor."""

from typing import Any

from studio.contract import Contract
from studio.document import KeyPath
from studio.document.fragments import Style, scalar
from studio.document.values import ABSENT, value_at
from studio.linter.schema.shape import Shape, subschema_at
from studio.workspace.forms import Setting, keys_for
from studio.workspace.indentation import Cursor
from studio.workspace.names import Catalog, Completion, names_for


def completions(contract: Contract, cursor: Cursor, catalog: Catalog) -> list[Completion]:
    """Returns completions whose text is ready to insert, with YAML quoting."""
    place = subschema_at(contract.standard, cursor.data, cursor.path)
    here = value_at(cursor.data, cursor.path)
    offers = []
    if place and not cursor.after_key and not cursor.in_brackets:
        items = place.shape([]).items
        offers = _keys(place.shape(here), here, "") or (_keys(items.shape({}), {}, "- ") if items else [])
    if not offers:
        value = Setting(cursor.path, ABSENT, place.shape(None) if place else Shape())
        flag = value.shape.types == ["boolean"]
        offers = [
            offer if flag else Completion(scalar(offer.text, Style(), cursor.in_brackets), offer.detail)
            for offer in values_for(contract, cursor.data, cursor.path, value, catalog)
        ]
    return offers


def values_for(contract: Contract, data: Any, path: KeyPath, setting: Setting, catalog: Catalog) -> list[Completion]:
    """The schema's choices, or else names, or else the schema's examples."""
    if setting.choices:
        return [Completion(choice) for choice in setting.choices]
    examples = [Completion(each, "for example") for each in setting.shape.examples if isinstance(each, str)]
    return names_for(contract, data, path, catalog) or examples


def _keys(shape: Shape, mapping: dict[str, Any], dash: str) -> list[Completion]:
    missing = [key for key in keys_for(shape, mapping) if key not in mapping]
    settings = [Setting((key,), ABSENT, shape.keys[key].shape(None)) for key in missing]
    return [Completion(f"{dash}{each.title}:{'' if each.holds else ' '}", each.help) for each in settings]
