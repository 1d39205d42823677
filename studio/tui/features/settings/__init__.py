"""Editing the parts of a contract that are not rules."""
