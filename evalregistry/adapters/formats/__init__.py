"""An adapter for each other file format that holds a table."""
