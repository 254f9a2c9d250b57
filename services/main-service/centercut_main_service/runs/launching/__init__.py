"""Launches batch jobs. Each kind is one module, listed in the launcher's `KINDS`."""
