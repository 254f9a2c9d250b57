"""Drives a running execution: hands its lanes to threads on nodes, until it ends."""
