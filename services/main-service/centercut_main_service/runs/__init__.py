"""Runs of center-cut jobs, batch jobs and chains, and the triggers between them."""
