"""A node: takes chunks, calls the online service and keeps the journal."""
