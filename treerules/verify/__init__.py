"""Running every form, and comparing it with the reference evaluator."""
