"""Looking behind a result: failing rows and coverage."""
