"""Checks records against a contract one by one: in batches, from files and from Kafka."""
