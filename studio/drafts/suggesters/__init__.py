"""Each suggester is a function from a table and its profile to candidates. The full table then confirms them."""

from studio.drafts.suggesters import comparisons, completeness, history, keys, nested, numbers, texts

FROM_PROFILE = (
    completeness.row_count,
    completeness.nulls,
    keys.single_keys,
    keys.composite_keys,
    keys.foreign_keys,
    texts.lists_and_shapes,
    numbers.bounds,
    comparisons.nothing_in_the_future,
    comparisons.dates_in_order,
    comparisons.filled_by_status,
    nested.json_members,
    nested.struct_members,
    history.freshness,
    history.volume,
    history.null_rates,
    history.typical_amounts,
)
