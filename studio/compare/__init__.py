"""Changes between contracts, the versions that they call for, negotiation and git."""
