"""Turns an uploaded file into checked rows for COPY. `conversion.convert` is the way in.

This runs in a process of its own for each large upload, so it imports neither FastAPI nor pydantic.
"""
