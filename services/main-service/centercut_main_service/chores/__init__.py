"""Repeating work that any replica may do. Each chore is one pass, safe to run twice at once."""
