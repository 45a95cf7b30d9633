"""Intervals and paired tests, for every metric."""
