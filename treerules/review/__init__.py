"""Evidence about rules: that every form decides as they do, and what they do to a table's rows."""
