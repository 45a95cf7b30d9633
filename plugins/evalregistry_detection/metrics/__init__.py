"""The metrics: `scores` give a number, `tables` a table, and `intervals` has that of AP."""
