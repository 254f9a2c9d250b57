"""Launches batch jobs. Each kind is one module, listed in `kinds.py`."""
