"""A module for each host framework. Importing this package imports none of them."""
