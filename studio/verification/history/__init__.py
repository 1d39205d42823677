"""What `verify` would have said just after each past day ended, rebuilt from today's rows."""
