"""Drafting contracts, and updating them from the database."""
