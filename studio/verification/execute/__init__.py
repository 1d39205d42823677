"""Planning and running the statements that take measurements."""
