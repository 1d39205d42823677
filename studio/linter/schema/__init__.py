"""Validation against a JSON Schema: the standard's, or the user's own."""
