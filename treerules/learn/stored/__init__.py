"""Learning from a table that stays in its engine, which does the counting."""
