"""Acceptances: their registration, their list, and their purge."""
