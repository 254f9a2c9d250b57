"""Real parts for tests: PostgreSQL, centercut processes, and an online service with a ledger."""
