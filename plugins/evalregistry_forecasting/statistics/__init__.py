"""Sums of a few numbers for each forecast: ``scores`` need no history, and ``scaled`` ones do."""
