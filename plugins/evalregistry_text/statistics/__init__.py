"""What is counted for each metric.

`base` has the options and checks that all share. Most statistics give each segment a row of numbers
to add up. Those built on `corpus` keep the words, since their weights come from all the references.
"""
