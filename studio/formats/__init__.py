"""Import from and export to other tools' formats, and the reports of verify, diff and negotiate."""
