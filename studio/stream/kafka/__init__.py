"""Kafka as an input, an output and a source of samples."""
