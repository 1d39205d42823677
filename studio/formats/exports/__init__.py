"""Code that the exporters share."""
