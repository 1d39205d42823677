"""Changes between two versions of a contract, and the version number that they call for."""
