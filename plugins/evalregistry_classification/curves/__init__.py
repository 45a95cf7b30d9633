"""Scores at every threshold: `statistic` keeps them, `sources` sorts them, `curve` counts them."""
