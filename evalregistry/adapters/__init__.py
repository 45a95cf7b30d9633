"""Readers of arrays, frames and table files."""
