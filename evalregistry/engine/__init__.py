"""The one pass: from data to a merged state for each statistic and slice."""
