"""Other tools' formats, and reports: one file a format."""
