"""Numba kernels. They load Numba, so import them inside the function that needs them.

Texts lie end to end in one array, and text ``t`` is ``offsets[t]:offsets[t + 1]``. Callers allocate
the arrays, since allocating in a kernel doubles the time that it takes to compile. ``at`` marks
an index as unsigned, which spares the check for a negative one.
"""
