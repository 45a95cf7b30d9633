"""The statistics. `pairs` serves clusterings, and all the others build on `shapes`."""
