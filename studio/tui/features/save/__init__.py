"""Saving, committing, quitting and crash recovery."""
