"""Readers for the logs of evaluation harnesses. Each gives a row for every attempt."""
