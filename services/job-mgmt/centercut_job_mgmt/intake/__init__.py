"""Where a file comes in: it is received, registered as an acceptance, listed, and at last purged."""
