"""Adding, changing and dropping rules, as edits to the text."""
