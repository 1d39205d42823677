"""Keeping, dropping, adding and changing rules."""
