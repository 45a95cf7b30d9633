"""Side-by-side timings. Suites import their peers inside the functions that use them."""
