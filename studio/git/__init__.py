"""Git, through the `git` program: reading commits, and making one."""
