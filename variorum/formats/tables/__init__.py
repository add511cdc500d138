"""Tables: CSV, workbooks and DataFrames."""
