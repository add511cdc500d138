"""Traditions and editions whose history is known."""
