"""Writing and parsing SQL for any engine."""
