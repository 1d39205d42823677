"""Column types, and the values, formats and patterns that belong to them."""
