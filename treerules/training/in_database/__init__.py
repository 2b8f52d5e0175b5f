"""Training on a table that stays in its database, which does the counting."""
