"""What the exporters share: the table of formats, their settings, and a contract's rules as an engine's SQL."""
