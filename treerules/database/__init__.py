"""Connections to databases, and the tables that stay in them."""
