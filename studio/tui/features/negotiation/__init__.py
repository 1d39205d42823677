"""Answering proposals as a producer, and writing one as a consumer."""
