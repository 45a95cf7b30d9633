"""The parts of a report, as grids of text that every format lays out in its own way."""
