"""CSV and its kin, as people save them. Polars parses the cells; this package finds the layout."""
