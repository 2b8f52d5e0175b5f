"""Pictures of rules and of their figures."""

SUFFIXES = (".svg", ".png")
