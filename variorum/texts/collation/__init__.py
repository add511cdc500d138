"""A collation, and the ways in which an editor or an experiment cuts one down."""

from variorum.texts.collation.collation import LACUNA, OMISSION, Cell, Collation, Inset

__all__ = ["LACUNA", "OMISSION", "Cell", "Collation", "Inset"]
