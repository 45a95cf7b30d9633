"""Scores at every threshold: `sources` sorts them, and `curve` counts them."""
