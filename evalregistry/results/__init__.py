"""The result of an evaluation, the records in it, and its form as JSON."""
