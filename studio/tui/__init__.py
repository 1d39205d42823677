"""The terminal app. It draws the workspace and calls the layers below; it decides nothing itself."""
