"""The commands that are clients of the API."""
