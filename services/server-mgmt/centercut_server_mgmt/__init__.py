"""The registry of nodes."""
