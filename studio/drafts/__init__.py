"""Drafts a contract from a database: profiles its tables, suggests rules, and finds drift."""

from studio.drafts.suggestion import Draft, Evidence, Suggestion, Trend
