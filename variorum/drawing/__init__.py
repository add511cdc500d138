"""The layout of a stemma on a page, and its SVG. It imports nothing else, so a stemma can draw itself."""
