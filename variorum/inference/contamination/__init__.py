"""Second exemplars."""
