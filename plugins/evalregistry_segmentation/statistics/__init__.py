"""The statistics. `sums` is their base, and each other module serves one group of metrics."""
