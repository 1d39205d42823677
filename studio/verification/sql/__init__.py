"""Compiling measures and users' queries to SQL."""
