"""What rules do to a table's rows: approval rates, bad rates, stability and swaps."""
