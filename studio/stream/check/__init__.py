"""Checking one batch of records against a contract."""
