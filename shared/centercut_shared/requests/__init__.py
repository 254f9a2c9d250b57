"""Makes a request of a record: on a node to send it, and in a dry run to show it."""
