"""The adapter of tables, which reads each role from its place and pairs the rows."""
