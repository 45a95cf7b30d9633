"""What is added up: a value for each question's `attempts`, or each text's `likelihood`."""
