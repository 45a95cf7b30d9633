"""Columns and batches of rows: the forms in which data passes through every other layer."""
