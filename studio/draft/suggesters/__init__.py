"""Each suggester is a function from a table and its profile to candidates. The full table then confirms them."""

from studio.draft.suggesters import completeness, history, keys, nested, numbers, relations, texts

FROM_PROFILE = (
    completeness.row_count,
    completeness.nulls,
    keys.single_keys,
    keys.composite_keys,
    keys.foreign_keys,
    texts.lists_and_shapes,
    numbers.bounds,
    relations.nothing_in_the_future,
    relations.dates_in_order,
    relations.filled_by_status,
    nested.json_members,
    nested.struct_members,
    history.freshness,
    history.volume,
    history.null_rates,
    history.typical_amounts,
)
