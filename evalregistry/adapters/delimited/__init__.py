"""Delimited text as people save it. This package finds the layout, and Polars parses the cells."""
