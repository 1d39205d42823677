"""Seeded mistakes in a contract's data, one at a time."""

import copy

WRONG_VALUES = (None, True, 7, -1, 1.5, "", "7", "word", "two words", [], ["word"], [1, 2], {}, {"word": 1}, [{}])
STRAY_SETTINGS = {
    "word": 1,
    "id": "an-id",
    "enum": [{"value": "a"}],
    "context": "text",
    "physicalName": "a_name",
    "relationships": [{"to": "a.b"}],
    "metric": "nullValues",
    "rule": "nullCount",
    "query": "SELECT 1",
    "mustBe": 0,
    "mustBeBetween": [1, 2],
    "items": {"logicalType": "string"},
    "properties": [{"name": "inner", "logicalType": "string"}],
    "logicalTypeOptions": {"minLength": 1},
    "exclusiveMinimum": True,
    "customProperties": [{"property": "a", "value": 1}],
    "description": "text",
    "from": "a.b",
    "port": "5432",
    "encoding": "utf-8",
    "quality": [{"type": "text"}],
}
KINDS = {
    "type": ("sql", "custom", "text", "library", "postgres", "s3", "duckdb", "athena", "hive", "hana"),
    "logicalType": ("string", "integer", "date", "timestamp", "object", "array", "boolean", "map", "vector"),
    "apiVersion": ("v3.0.0", "v3.0.1", "v3.0.2", "v3.1.0", "v3.2.0"),
}


def entries(value, path=()):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*path, key), value
        if isinstance(child, dict | list):
            yield from entries(child, (*path, key))


def misspelt(word, random):
    at = random.randrange(1, len(word) - 1)
    return random.choice([word[:at] + word[at + 1 :], word[:at] + word[at] + word[at:]])


def mutated(data, random):
    """A copy with one change, and what the change was."""
    data = copy.deepcopy(data)
    places = list(entries(data))
    how = random.choice(["drop", "misspell", "value", "value", "add", "kind"])
    path, parent = random.choice([each for each in places if how != "kind" or each[0][-1] in KINDS] or places)
    key = path[-1]
    if how == "drop":
        del parent[key]
    elif how == "misspell" and isinstance(key, str) and len(key) > 3:
        parent[misspelt(key, random)] = parent.pop(key)
    elif how == "add" and isinstance(parent, dict):
        added = random.choice(list(STRAY_SETTINGS))
        parent[added], how = copy.deepcopy(STRAY_SETTINGS[added]), f"add {added}"
    else:
        parent[key] = copy.deepcopy(random.choice(KINDS[key] if how == "kind" and key in KINDS else WRONG_VALUES))
        how = f"set {parent[key]!r}"
    return data, (how, path)
