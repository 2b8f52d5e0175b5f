"""Growing and pruning one tree."""
