"""Messages, and the files and pipes that carry them."""
