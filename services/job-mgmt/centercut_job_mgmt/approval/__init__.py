"""Four eyes: one person registers a file, and another approves or rejects it."""
