"""Typed columns to trees."""
