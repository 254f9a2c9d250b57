"""Definitions of batch jobs, chains and triggers, and the checks that span them."""
