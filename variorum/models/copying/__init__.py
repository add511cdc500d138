"""Copy models: the chance of each change in one copying."""
