"""The intervals, tests and priors that some metrics have of their own."""
