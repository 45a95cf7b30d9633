"""Plots of a result. Importing a module of this package imports Matplotlib."""
