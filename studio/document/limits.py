"""Limits on the size of YAML input. Each is far above what real contracts need."""

MAX_BYTES = 20_000_000
MAX_DEPTH = 100
MAX_ALIAS_CHARACTERS = 5_000_000

TOO_LARGE = f"larger than the limit of {MAX_BYTES // 1_000_000} MB"
TOO_DEEP = f"This YAML nests deeper than the limit of {MAX_DEPTH} levels."
TOO_ALIASED = f"The aliases in this YAML expand past the limit of {MAX_ALIAS_CHARACTERS:,} characters."
