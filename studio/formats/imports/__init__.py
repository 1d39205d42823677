"""Code that the dbt and Soda importers share."""
