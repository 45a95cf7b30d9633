"""Counts of labels: the states that add up, and the table that formulas receive."""
