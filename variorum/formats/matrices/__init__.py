"""Character matrices: NEXUS and PHYLIP."""
