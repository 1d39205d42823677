"""Proposals from consumers, and the producer's answers to them."""
