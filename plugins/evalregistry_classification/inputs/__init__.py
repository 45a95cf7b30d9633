"""Reads and checks the roles of one batch, in every shape that they may have."""
