"""Executions and runs: what starts when, on which nodes, and how it ends."""
