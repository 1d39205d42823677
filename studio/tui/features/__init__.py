"""What the user can do: one file or folder a feature, with its actions, dialogs and tabs."""
