"""Pictures of rules and of their figures."""
