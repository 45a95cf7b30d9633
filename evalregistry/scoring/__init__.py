"""From states to a result: values, samples, intervals, tests and gates."""
