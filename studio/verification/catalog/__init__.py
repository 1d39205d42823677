"""Finding a contract's tables and columns in a database."""
