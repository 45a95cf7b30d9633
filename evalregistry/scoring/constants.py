"""The defaults and limits that intervals, tests and diagnoses share."""

RESAMPLES = 1000
LEVEL = 0.95
FEWEST_UNITS = 10
MOST_UNDEFINED = 0.05
MEAN = "(mean)"  # In place of a data set's name, in the slice of a comparison of their means.
