"""The `centercut` command."""
