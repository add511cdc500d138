"""TEI: a critical apparatus, and an edition's deletions and additions."""
