"""Running rules, and looking into their results."""
