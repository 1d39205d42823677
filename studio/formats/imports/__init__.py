"""What the importers share: the outline that they fill, and rules made from another tool's checks."""
