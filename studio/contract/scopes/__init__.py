"""Rules on a part of a table: only where, for each and over. They are written as plain SQL, and read back from it."""
