"""A file as an operator thinks of it: how it stands, what it waits for, and what has happened to it."""
