"""Commands for runs, chains and triggers."""
