"""Tables whose cells arrive as text: delimited files, and the sheets of workbooks."""
