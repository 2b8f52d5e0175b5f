"""Tables that stay in their engine, and the SQL that reads their cells."""
