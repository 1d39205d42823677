"""The JSON Schema of each ODCS version. The standard's package ships only the newest, so older ones are patches."""

import json
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from studio.contract.versions import PUBLISHED, V3_0, V3_0_1, V3_0_2, V3_1, OdcsVersion

Schema = dict[str, Any]


class _Without:
    """A patch that removes keys from a mapping, or values from a list, with the `if` branches that test for them."""

    def __init__(self, names: str) -> None:
        self.names = names.split()


_SERVERS_OF_3_2 = _Without("btrieve exasol fastobjects hana iceberg ingres poet teradata vectorwise versant")
_SERVERS_OF_3_1 = _Without("hive impala zen")
_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_STEP = f"{_NAME}\\/[A-Za-z0-9_-]+"
_COLUMN = "$defs/SchemaBaseProperty"
_OPTIONS = f"{_COLUMN}/allOf/*/then/properties/logicalTypeOptions/properties"
_FILE_SERVERS = "$defs/ServerSource/AzureServer|S3Server|SftpServer/properties"

# What turns the next version into this one. In a path, `*` is every entry and `a|b` is both. A mapping is merged in.
_CHANGES: dict[OdcsVersion, list[tuple[str, _Without | Schema]]] = {
    V3_1: [
        ("", {"required": ["version", "apiVersion", "kind", "id", "status"]}),
        ("properties", _Without("context")),
        ("$defs/ShorthandReference", {"pattern": f"^{_NAME}\\.{_NAME}$"}),
        (
            "$defs/FullyQualifiedReference",
            {"pattern": f"^(?:(?:https?:\\/\\/)?[A-Za-z0-9._\\-\\/]+\\.yaml#)?\\/?{_STEP}(?:\\/{_STEP})*$"},
        ),
        ("$defs/Port", {"type": "integer"}),
        ("$defs/Server/properties/type/enum", _SERVERS_OF_3_2),
        ("$defs/Server/allOf", _SERVERS_OF_3_2),
        ("$defs/ServerSource/*/properties", _Without("encoding workgroup")),
        ("$defs/ServerSource/AthenaServer", {"required": ["stagingDir", "schema"]}),
        ("$defs/SchemaElement|SchemaObject/properties", _Without("deprecated synonyms context")),
        (f"{_COLUMN}/properties", _Without("semanticType enum")),
        (f"{_COLUMN}/properties/logicalType/enum", _Without("map vector")),
        (f"{_COLUMN}/allOf", _Without("map vector")),
        ("$defs/ServiceLevelAgreementProperty/properties", _Without("customProperties authoritativeDefinitions")),
        ("$defs/CustomProperty/properties", _Without("vendor")),
        ("$defs/RelationshipBase/properties", _Without("id")),
    ],
    V3_0_2: [
        ("properties/team", _Without("oneOf")),
        ("properties/team", {"type": "array", "items": {"$ref": "#/$defs/TeamMember"}}),
        ("properties/slaDefaultElement", _Without("deprecated")),
        ("$defs/*/properties", _Without("id relationships")),
        ("$defs/Server|SchemaBaseProperty|DataQuality", _Without("unevaluatedProperties")),
        ("$defs/SupportItem|Pricing|Role|ServiceLevelAgreementProperty", _Without("additionalProperties")),
        ("$defs/TeamMember|CustomProperty", _Without("additionalProperties required")),
        ("$defs/AuthoritativeDefinitions/items", _Without("additionalProperties")),
        ("$defs/AuthoritativeDefinitions/items/properties", _Without("id description")),
        ("$defs/Server/properties/type/enum", _SERVERS_OF_3_1),
        ("$defs/Server/allOf", _SERVERS_OF_3_1),
        (f"{_FILE_SERVERS}/format", {"enum": ["parquet", "delta", "json", "csv"]}),
        (f"{_FILE_SERVERS}/delimiter", {"enum": ["new_line", "array"]}),
        ("$defs/ServerSource/DuckdbServer/properties/schema", {"type": "integer"}),  # sic
        ("$defs/ServerSource/CustomServer/properties", _Without("stream")),
        (f"{_COLUMN}/properties/logicalType/enum", _Without("timestamp time")),
        (f"{_COLUMN}/allOf", _Without("timestamp")),
        (f"{_OPTIONS}/exclusiveMinimum|exclusiveMaximum", {"type": "boolean"}),
        ("$defs/DataQuality/allOf/0", {"if": {"properties": {"type": {"const": "library"}}}}),
        ("$defs/DataQualityLibrary|DataQualitySql", _Without("allOf")),
        ("$defs/DataQualityLibrary", {"required": ["rule"]}),
        ("$defs/DataQualityLibrary/properties", _Without("metric arguments")),
        ("$defs/DataQualityLibrary/properties/rule", _Without("deprecated")),
        ("$defs/SupportItem", {"required": ["channel", "url"]}),
        ("$defs/SupportItem/properties", _Without("customProperties")),
        ("$defs/TeamMember/properties", _Without("tags customProperties authoritativeDefinitions")),
        ("$defs/ServiceLevelAgreementProperty/properties", _Without("description scheduler schedule")),
        ("$defs/CustomProperty/properties", _Without("description")),
    ],
    V3_0_1: [
        ("$defs/ServerSource/AthenaServer", {"required": ["staging_dir", "schema"]}),  # sic
        (f"{_COLUMN}/properties", _Without("physicalName")),
        ("$defs/TeamMember/properties", _Without("name description")),
    ],
    V3_0: [
        ("properties", _Without("authoritativeDefinitions")),
        ("properties/description/properties", _Without("authoritativeDefinitions customProperties")),
        ("$defs/Role/properties", _Without("customProperties")),
    ],
}


@cache
def schema_for(version: OdcsVersion) -> Schema:
    """Returns the schema of a published version. It is shared, so do not change it."""
    # Read as a file: importing the package would load its Pydantic models.
    package = find_spec("open_data_contract_standard")
    assert package and package.origin
    schema: Schema = json.loads(Path(package.origin).with_name("schema.json").read_bytes())
    for older in reversed(PUBLISHED[PUBLISHED.index(version) : -1]):
        for place, change in _CHANGES[older]:
            for part in list(_parts(schema, place.split("/") if place else [])):
                _apply(part, change)
    if not version.has_metrics:
        # The operators were plain settings of a library rule, and it could have any number of them.
        for operator in schema["$defs"]["DataQualityOperators"]["oneOf"]:
            schema["$defs"]["DataQualityLibrary"]["properties"] |= operator["properties"]
    _apply(schema["properties"]["apiVersion"]["enum"], _Without(" ".join(map(str, version.successors))))
    return schema


def _parts(part: Any, steps: list[str]) -> Iterator[Any]:
    if not steps:
        yield part
    elif isinstance(part, dict | list):
        for key, child in part.items() if isinstance(part, dict) else enumerate(part):
            if steps[0] == "*" or str(key) in steps[0].split("|"):
                yield from _parts(child, steps[1:])


def _apply(part: Any, change: _Without | Schema) -> None:
    if isinstance(change, dict):
        part.update(change)
    elif isinstance(part, dict):
        for name in change.names:
            part.pop(name, None)
    else:
        part[:] = [item for item in part if (item if isinstance(item, str) else _tested(item)) not in change.names]


def _tested(branch: Schema) -> str | None:
    condition = branch.get("if", {})
    return next(_parts(condition.get("anyOf", [condition]), ["0", "properties", "*", "const"]), None)
