"""Problems in a contract, and their quick fixes."""
