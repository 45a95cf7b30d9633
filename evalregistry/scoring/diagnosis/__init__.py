"""Where a model fails: weak slices that a search finds, gaps between groups, and data needed."""
