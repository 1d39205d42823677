"""Choosing a database."""
