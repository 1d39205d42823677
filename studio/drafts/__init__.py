"""Drafting a contract from a database: profiling, the rules that it suggests, and drift."""

from studio.drafts.suggestion import Draft, Evidence, Suggestion, Trend

__all__ = ["Draft", "Evidence", "Suggestion", "Trend"]
