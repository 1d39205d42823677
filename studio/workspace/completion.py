"""The keys, values and names that can be typed at the cursor."""

from typing import Any

from studio.contract import Contract
from studio.document import KeyPath
from studio.document.fragments import Style, scalar
from studio.document.values import ABSENT, value_at
from studio.lint.shape import Shape, place_at
from studio.workspace.forms import Setting
from studio.workspace.indentation import Cursor
from studio.workspace.names import Catalog, Offer, names_for


def completions(contract: Contract, cursor: Cursor, catalog: Catalog) -> list[Offer]:
    """Each offer's text is what to insert."""
    place = place_at(contract.api_version, cursor.data, cursor.path)
    here = value_at(cursor.data, cursor.path)
    keys = place.shape(here).keys if place and not cursor.after_key and not cursor.in_brackets else {}
    offers = [
        Offer(f"{key}:" + ("" if setting.holds else " "), setting.help)
        for key, child in keys.items()
        if key not in here and not (setting := Setting((key,), ABSENT, child.shape(None))).shape.deprecated
    ]
    if place and not offers and not cursor.after_key and (items := place.shape([]).items):
        first_keys = items.shape({}).keys.items()
        offers = [Offer(f"- {key}: ", Setting((key,), ABSENT, each.shape(None)).help) for key, each in first_keys]
    if not offers:
        value = Setting(cursor.path, ABSENT, place.shape(None) if place else Shape())
        flag = value.shape.types == ["boolean"]
        offers = [
            offer if flag else Offer(scalar(offer.text, Style(), cursor.in_brackets), offer.detail)
            for offer in values_for(contract, cursor.data, cursor.path, value, catalog)
        ]
    return offers


def values_for(contract: Contract, data: Any, path: KeyPath, setting: Setting, catalog: Catalog) -> list[Offer]:
    """The schema's choices, or else names, or else the schema's examples."""
    if setting.choices:
        return [Offer(choice) for choice in setting.choices]
    examples = [Offer(each, "for example") for each in setting.shape.examples if isinstance(each, str)]
    return names_for(contract, data, path, catalog) or examples
