"""Looking behind a result: failing rows, history and coverage."""
