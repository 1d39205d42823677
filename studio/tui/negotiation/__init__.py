"""The negotiation screen, for the producer who answers and the consumer who proposes."""
