"""Reading a document into tables, columns and rules."""
