"""Stemmata as graphs and trees: dot and Newick."""
