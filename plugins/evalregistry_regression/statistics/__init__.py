"""The statistics, all built on ``base``.

``sums``, ``moments`` and ``deviances`` take constant memory. ``quantiles`` and ``correlations``
keep every row.
"""
