"""`centercut run`: the whole job in one command."""
