"""A whole system on this machine: PostgreSQL, the control services and the nodes."""
