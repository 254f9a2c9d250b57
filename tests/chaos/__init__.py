"""A seeded fault run on real processes, judged by the ledger of a bank that is not idempotent."""
