"""dbt's properties files, in both directions."""
