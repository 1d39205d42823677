"""Edits that fix problems or upgrade a contract."""
