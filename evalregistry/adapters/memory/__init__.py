"""Columns from objects in memory: lists, arrays, tensors and frames."""
