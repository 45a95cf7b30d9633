"""Compiled loops. Their modules import Numba, so they are imported only where they are called."""
