"""Runs an evaluation on Dask's workers, for a call that is given a ``scheduler``."""
