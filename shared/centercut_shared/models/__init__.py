"""The documents that the services exchange with users and with one another."""
