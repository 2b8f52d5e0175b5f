"""Plumbing that knows nothing about rules."""
