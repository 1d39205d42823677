"""Drafting a contract from a database: profiling, and the rules that it suggests."""

from studio.draft.suggestion import Draft, Suggestion

__all__ = ["Draft", "Suggestion"]
