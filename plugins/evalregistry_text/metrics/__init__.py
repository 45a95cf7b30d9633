"""The formulas, in a module for each task."""
