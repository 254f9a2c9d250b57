"""Definitions, and registration of input."""
