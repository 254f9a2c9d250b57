"""Tokens, and reading the audit log."""
