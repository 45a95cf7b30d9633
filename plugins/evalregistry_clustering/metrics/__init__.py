"""The formulas: ``agreement`` with known classes, and the ``geometry`` of the features."""
