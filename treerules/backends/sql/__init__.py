"""SQL, in each engine's dialect."""
