"""Trees as arrays, their prior, and the constraints on them."""
