"""Message passing, and the likelihood of a collation on a tree."""
